#include "sessions/chain.hpp"

#include <utility>

namespace inferometer::workload {

void add_next_turn(SessionGraph& graph, std::uint32_t own, Duration wait) {
  Turn turn;
  if (!graph.turns.empty()) {
    const auto last = static_cast<std::uint32_t>(graph.turns.size() - 1);
    std::uint32_t said = 0;
    for (const Segment& segment : graph.turns.back().segments) said += segment.count;
    turn.after = {last};
    turn.wait = wait;
    turn.segments.reserve(3);
    turn.segments.push_back({Segment::Kind::shared, said, last});
    turn.segments.push_back({Segment::Kind::reply, 1, last});
  }
  turn.segments.push_back({Segment::Kind::own, own});
  graph.turns.push_back(std::move(turn));
  graph.outlives_failures = true;
}

Duration think_time(const std::optional<Distribution>& microseconds, Rng rng) {
  if (!microseconds) return {};
  if (microseconds->type != Distribution::Type::poisson)
    return std::chrono::microseconds{sample(*microseconds, rng)};
  // A count of microseconds would hardly vary, so this one counts whole seconds.
  constexpr std::int64_t million = 1'000'000;
  return std::chrono::seconds{sample({Distribution::Type::poisson, microseconds->min / million,
                                      microseconds->max / million, microseconds->mean / million},
                                     rng)};
}

}  // namespace inferometer::workload
