#include "sessions/replay/weka_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>

namespace inferometer::workload {
namespace {

using Hashes = std::span<const std::uint64_t>;

struct Place {
  std::size_t stream, turn;
};

class Planner {
 public:
  explicit Planner(const WekaTrace& trace) : trace_{trace}, last_calls_(trace.streams.size()) {}

  // Each stream's requests come in their order.
  void add(Place place) {
    const WekaStream& stream = trace_.streams[place.stream];
    const WekaRequest& request = stream.requests[place.turn];
    const auto index = static_cast<std::uint32_t>(session_.calls.size());
    const std::uint32_t last = std::exchange(last_calls_[place.stream], index);
    CallOutline call;
    call.id = fmt::format("{}_turn_{}", stream.name, place.turn);
    call.start = request.start;
    call.end = request.start + request.duration;

    Hashes rest = whole_blocks(request);
    const std::int64_t filler =
        std::max<std::int64_t>(request.input, 1) - std::ssize(rest) * trace_.block_size;
    const auto take = [&](std::string_view role, std::int64_t tokens) {
      const auto blocks = std::min(
          rest.size(), static_cast<std::size_t>((tokens + trace_.block_size - 1) / trace_.block_size));
      if (blocks > 0)
        call.messages.push_back(
            number_of({role, {rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(blocks)}}));
      rest = rest.subspan(blocks);
      return blocks > 0;
    };
    const Hashes before = place.turn == 0 ? Hashes{} : whole_blocks(stream.requests[place.turn - 1]);
    if (const auto kept = static_cast<std::size_t>(std::ranges::mismatch(rest, before).in1 - rest.begin());
        kept == 0) {
      take("system", stream.system_tokens);
    } else {
      call.messages = first_blocks(session_.outline.calls[last].messages, kept);
      rest = rest.subspan(kept);
      if (take("assistant", stream.requests[place.turn - 1].output)) {
        session_.outline.authors[call.messages.back()].push_back(last);
        call.causes.push_back(last);
      }
    }
    if (!rest.empty() || filler > 0)
      call.messages.push_back(
          number_of({"user", {rest.begin(), rest.end()}, filler, filler > 0 ? index : 0}));
    session_.outline.calls.push_back(std::move(call));
    session_.calls.push_back({request.model, request.output, request.think_time});
  }

  WekaSession finish() && {
    for (std::vector<std::uint32_t>& authors : session_.outline.authors) std::ranges::sort(authors);
    return std::move(session_);
  }

 private:
  Hashes whole_blocks(const WekaRequest& request) const {
    const auto blocks = static_cast<std::size_t>(request.input / trace_.block_size);
    return Hashes{request.hashes}.first(std::min(blocks, request.hashes.size()));
  }

  std::uint32_t number_of(BlockMessage message) {
    const auto [entry, is_new] = numbers_.try_emplace(message, session_.messages.size());
    if (is_new) {
      session_.messages.push_back(std::move(message));
      session_.outline.authors.emplace_back();
    }
    return entry->second;
  }

  std::vector<std::uint32_t> first_blocks(const std::vector<std::uint32_t>& messages, std::size_t blocks) {
    std::vector<std::uint32_t> kept;
    for (auto number = messages.begin(); blocks > 0; ++number) {
      const BlockMessage& message = session_.messages[*number];
      const std::size_t taken = std::min(blocks, message.hashes.size());
      blocks -= taken;
      const bool is_whole = taken == message.hashes.size() && message.filler == 0;
      const auto end = message.hashes.begin() + static_cast<std::ptrdiff_t>(taken);
      kept.push_back(is_whole ? *number : number_of({message.role, {message.hashes.begin(), end}}));
    }
    return kept;
  }

  const WekaTrace& trace_;
  WekaSession session_;
  std::vector<std::uint32_t> last_calls_;  // Of each stream.
  std::map<BlockMessage, std::uint32_t> numbers_;
};

// Only time in which no call runs is shortened, so calls that overlapped still do, and no others.
void cap_idle_time(std::vector<CallOutline>& calls, std::optional<Duration> cap) {
  Duration removed = calls.front().start;
  Duration busy_until = calls.front().start;
  for (CallOutline& call : calls) {
    if (cap) removed += std::max(call.start - busy_until - *cap, Duration{});
    busy_until = std::max(busy_until, call.end);
    call.start -= removed;
    call.end -= removed;
  }
}

}  // namespace

WekaSession plan_weka_session(const WekaTrace& trace, const RecordedSessionsPlan& plan) {
  std::vector<Place> places;
  for (std::size_t stream = 0; stream < trace.streams.size(); ++stream) {
    for (std::size_t turn = 0; turn < trace.streams[stream].requests.size(); ++turn)
      places.push_back({stream, turn});
  }
  std::ranges::stable_sort(places, {}, [&](Place place) {
    const WekaStream& stream = trace.streams[place.stream];
    return std::tie(stream.requests[place.turn].start, stream.name);
  });
  Planner planner{trace};
  for (const Place place : places) planner.add(place);
  WekaSession session = std::move(planner).finish();
  cap_idle_time(session.outline.calls, plan.idle_gap_cap);
  return session;
}

}  // namespace inferometer::workload
