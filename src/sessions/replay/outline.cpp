#include "sessions/replay/outline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <optional>
#include <ranges>
#include <unordered_map>

#include "base/text.hpp"
#include "datasets/row_json.hpp"

namespace inferometer::workload {
namespace {

using CallSet = boost::dynamic_bitset<>;

std::optional<std::uint32_t> latest_among(const std::vector<std::uint32_t>& calls, const CallSet& among) {
  for (const std::uint32_t call : std::views::reverse(calls)) {
    if (among[call]) return call;
  }
  return std::nullopt;
}

// A tree of the calls' lists of messages, so that none is compared with every earlier one.
class Prefixes {
 public:
  // Adds a call, and returns the longest start that it shares with one of `ancestors`.
  std::optional<Segment> add(std::uint32_t call, const std::vector<std::uint32_t>& messages,
                             const CallSet& ancestors) {
    std::optional<Segment> shared;
    std::uint32_t count = 0;
    std::uint64_t node = 0;
    for (const std::uint32_t message : messages) {
      Branch& branch =
          branches_.try_emplace(node << 32U | message, Branch{branches_.size() + 1}).first->second;
      ++count;
      if (const auto from = latest_among(branch.calls, ancestors))
        shared = {Segment::Kind::shared, count, *from};
      branch.calls.push_back(call);
      node = branch.node;
    }
    return shared;
  }

 private:
  struct Branch {
    std::uint64_t node;
    std::vector<std::uint32_t> calls;
  };

  std::unordered_map<std::uint64_t, Branch> branches_;  // By the parent's node and the next message.
};

class Linker {
 public:
  explicit Linker(const SessionOutline& outline) : outline_{outline} {}

  Turn next(Duration max_wait) {
    const auto index = static_cast<std::uint32_t>(ancestors_.size());
    const CallOutline& call = outline_.calls[index];
    Turn turn{.id = call.id, .after = direct_causes(index)};
    turn.is_for_user = call.is_for_user;
    turn.is_structured = call.is_structured;
    for (std::uint32_t earlier = index; earlier-- > 0;) {
      if (!had_ended(earlier, index)) continue;
      if (std::ranges::count(turn.after, earlier) == 0) turn.after.push_back(earlier);
      break;
    }

    CallSet ancestors(outline_.calls.size());
    Duration ready{};
    for (const std::uint32_t before : turn.after) {
      (ancestors |= ancestors_[before]).set(before);
      ready = std::max(ready, outline_.calls[before].end);
    }
    turn.wait = std::min(call.start - ready, max_wait);
    turn.segments = cut(index, ancestors);
    ancestors_.push_back(std::move(ancestors));
    return turn;
  }

 private:
  bool had_ended(std::uint32_t earlier, std::uint32_t later) const {
    return earlier < later && outline_.calls[earlier].end <= outline_.calls[later].start;
  }

  // Leaves out those that a nearer one already waits for.
  std::vector<std::uint32_t> direct_causes(std::uint32_t index) {
    CallSet implied(outline_.calls.size());
    std::vector<std::uint32_t> direct;
    for (const std::uint32_t cause : std::views::reverse(outline_.calls[index].causes)) {
      if (implied[cause] || !had_ended(cause, index)) continue;
      direct.push_back(cause);
      (implied |= causal_ancestors_[cause]).set(cause);
    }
    causal_ancestors_.push_back(std::move(implied));
    return direct;
  }

  std::vector<Segment> cut(std::uint32_t index, const CallSet& ancestors) {
    const std::vector<std::uint32_t>& messages = outline_.calls[index].messages;
    std::vector<Segment> segments;
    if (const auto shared = prefixes_.add(index, messages, ancestors)) segments.push_back(*shared);
    for (std::size_t at = segments.empty() ? 0 : segments.front().count; at < messages.size(); ++at) {
      if (const auto author = latest_among(outline_.authors[messages[at]], ancestors)) {
        segments.push_back({Segment::Kind::reply, 1, *author});
      } else if (!segments.empty() && segments.back().kind == Segment::Kind::own) {
        ++segments.back().count;
      } else {
        segments.push_back({Segment::Kind::own, 1});
      }
    }
    return segments;
  }

  const SessionOutline& outline_;
  std::vector<CallSet> ancestors_, causal_ancestors_;
  Prefixes prefixes_;
};

}  // namespace

std::vector<Turn> link_calls(const SessionOutline& outline, Duration max_wait) {
  Linker linker{outline};
  std::vector<Turn> turns;
  while (turns.size() < outline.calls.size()) turns.push_back(linker.next(max_wait));
  return turns;
}

std::vector<std::uint32_t> unshared_messages(const CallOutline& call, const Turn& turn) {
  const bool shares = !turn.segments.empty() && turn.segments.front().kind == Segment::Kind::shared;
  return {call.messages.begin() + (shares ? turn.segments.front().count : 0), call.messages.end()};
}

void check_call_count(std::size_t calls) {
  if (calls == 0) throw BadRow{"it has no calls to a model"};
  if (calls > max_session_calls)
    throw BadRow{fmt::format("it has more than {} calls", with_commas(max_session_calls))};
}

}  // namespace inferometer::workload
