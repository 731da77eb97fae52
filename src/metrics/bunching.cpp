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
  const std::uint64_t reasoning = count(record.usage.reasoning_tokens);
  const std::uint64_t hidden = std::min<std::uint64_t>(record.chunks.front().tokens - 1, reasoning);
  const std::uint64_t unseen = reasoning + 1;  // And the end-of-text token.
  // Where tokens went unseen, nothing says that they came in a bunch.
  if (paced_chunks(record).empty()) return record.chunks.size();
  return std::max(request.streamed_tokens - hidden, all - std::min(all, unseen));
}

// About how long the client must have looked away for a bunch of so many gaps to gather.
Nanoseconds gathering_of(const Record& record, std::size_t gaps) {
  const std::vector<Chunk>& chunks = record.chunks;
  const double part = static_cast<double>(gaps) / static_cast<double>(chunks.size() - 1);
  return (chunks.back().at - (part < 1 ? chunks.front().at : asked_at(record))) * part;
}

bool lag_explains(const Record& record, Nanoseconds gathering) {
  return record.loop_lag >= least_stall && 2 * record.loop_lag >= gathering;
}

// Only a first attempt that fits a socket's buffer has nothing but the handshake to wait for.
Duration late_write(const Record& record) {
  constexpr std::int64_t smallest_buffer = 16 << 10;
  if (!record.sent || record.retries + record.resends > 0 || record.lacked_socket ||
      record.request_bytes > smallest_buffer)
    return {};
  const Duration handshake = record.connect ? record.connect->tcp + record.connect->tls.value_or(0s) : 0s;
  return *record.sent - record.start - handshake;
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

  (lag_explains(record, gathering_of(record, longest)) ? bunching.merged : bunching.buffered) += together;
  return bunching;
}

bool has_blurred_ttft(const Record& record) {
  const std::vector<Chunk>& chunks = record.chunks;
  if (chunks.empty()) return false;
  Nanoseconds blur = late_write(record);
  // Chunks that were read together have the very same time, which is the last one's.
  std::size_t gaps = 0;
  while (gaps + 1 < chunks.size() && chunks[gaps + 1].at == chunks.front().at) ++gaps;
  if (gaps > 0 && lag_explains(record, gathering_of(record, gaps))) blur += gathering_of(record, gaps);
  return blur > std::max(least_stall, (chunks.front().at - asked_at(record)) / 100);
}

}  // namespace inferometer::metrics
