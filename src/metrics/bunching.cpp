#include "metrics/bunching.hpp"

#include <algorithm>

namespace inferometer::metrics {
namespace {

constexpr Duration no_gap = 100us;
constexpr Duration least_stall = 1ms;

// A server's count shows tokens that share a chunk even where no tokenizer has split it.
std::uint64_t shown_tokens(const Record& record, const RequestFigures& request) {
  const auto count = [](std::optional<std::int64_t> tokens) {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(tokens.value_or(0), 0));
  };
  const std::uint64_t all = count(request.output_tokens);
  const std::uint64_t unseen = count(record.usage.reasoning_tokens) + 1;  // And the end-of-text token.
  return std::max(request.streamed_tokens, all - std::min(all, unseen));
}

}  // namespace

Bunching bunching_of(const Record& record, const RequestFigures& request) {
  const std::vector<Chunk>& chunks = record.chunks;
  if (chunks.empty()) return {};
  const std::uint64_t tokens = shown_tokens(record, request);
  Bunching bunching{.gaps = tokens - 1, .buffered = tokens - chunks.size()};
  std::size_t together = 0;
  std::size_t longest = 0;
  for (std::size_t i = 1, run = 0; i < chunks.size(); ++i) {
    run = chunks[i].at - chunks[i - 1].at < no_gap ? run + 1 : 0;
    together += run > 0 ? 1 : 0;
    longest = std::max(longest, run);
  }
  if (together == 0) return bunching;

  // About how long the client must have looked away for the longest bunch to gather.
  const double part = static_cast<double>(longest) / static_cast<double>(chunks.size() - 1);
  const Nanoseconds gathering = (chunks.back().at - (part < 1 ? chunks.front().at : record.start)) * part;
  const bool client = record.loop_lag >= least_stall && 2 * record.loop_lag >= gathering;
  (client ? bunching.merged : bunching.buffered) += together;
  return bunching;
}

}  // namespace inferometer::metrics
