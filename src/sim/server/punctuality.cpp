#include "sim/server/punctuality.hpp"

#include <fmt/core.h>

namespace inferometer::sim {
namespace {

constexpr Duration tolerance = 10ms;
constexpr std::int64_t fewest_late_tokens = 100;  // One hiccup of the machine is not falling behind.

}  // namespace

std::optional<Diagnostic> Punctuality::note(std::int64_t tokens, Instant due, Instant at) {
  const Duration late = at - due;
  lateness_.add(late, tokens);
  // The counts fade and do not start afresh, or a short stall at the start of a second would be all of it.
  if (at >= window_end_) {
    const bool follows_on = at - 1s < window_end_;
    tokens_ = follows_on ? tokens_ / 2 : 0;
    late_tokens_ = follows_on ? late_tokens_ / 2 : 0;
    window_end_ = at + 1s;
  }
  tokens_ += tokens;
  if (late <= tolerance) return std::nullopt;
  late_tokens_ += tokens;
  if (late_tokens_ < fewest_late_tokens || late_tokens_ * 10 <= tokens_ || at < quiet_until_)
    return std::nullopt;
  quiet_until_ = at + 1min;
  return Diagnostic{.problem = fmt::format(
                        "the simulator is falling behind: over a tenth of its tokens are {} late or more",
                        describe_duration(tolerance)),
                    .hint = "latencies measured now are too high; give it a core of its own, or less load"};
}

}  // namespace inferometer::sim
