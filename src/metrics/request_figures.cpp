#include "metrics/request_figures.hpp"

#include <algorithm>

namespace inferometer::metrics {
namespace {

constexpr Duration no_gap = 100us;
constexpr Duration least_stall = 1ms;

std::uint64_t tokens_in(std::span<const Chunk> chunks) {
  std::uint64_t tokens = 0;
  for (const Chunk& chunk : chunks) tokens += chunk.tokens;
  return tokens;
}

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

}  // namespace

// Only a first attempt that fits a socket's buffer has nothing but the handshake to wait for.
Duration late_write(const Record& record) {
  constexpr std::int64_t smallest_buffer = 16 << 10;
  if (!record.sent || record.retries + record.resends > 0 || record.lacked_socket ||
      record.request_bytes > smallest_buffer)
    return {};
  const Duration handshake = record.connect ? record.connect->tcp + record.connect->tls.value_or(0s) : 0s;
  return *record.sent - record.start - handshake;
}

RequestFigures figures_of(const Record& record) {
  const Usage& usage = record.usage;
  const Duration asked = asked_at(record);
  RequestFigures figures{
      .prompt_tokens = usage.prompt_tokens ? usage.prompt_tokens : record.client_prompt_tokens,
      .output_tokens = usage.completion_tokens ? usage.completion_tokens : record.client_output_tokens,
      .output_len = record.client_output_tokens ? record.client_output_tokens : usage.completion_tokens,
      .request_latency = record.end - asked};
  const auto output = static_cast<double>(figures.output_tokens.value_or(0));
  if (output >= 1) figures.ntpot = *figures.request_latency / output;
  if (record.chunks.empty()) return figures;

  figures.ttft = record.chunks.front().at - asked;
  if (record.first_answer) figures.time_to_first_answer = *record.first_answer - asked;
  figures.streamed_tokens = tokens_in(record.chunks);
  const std::span<const Chunk> paced = paced_chunks(record);
  if (paced.size() < 2) return figures;
  figures.paced_tokens =
      figures.streamed_tokens - tokens_in(std::span{record.chunks}.first(record.paced_from + 1));
  const Nanoseconds generating = paced.back().at - paced.front().at;
  figures.mean_itl = generating / static_cast<double>(figures.paced_tokens);
  // A proxy may split a token over several chunks.
  const double tokens = std::min(static_cast<double>(figures.paced_tokens), output - paced.front().tokens);
  if (tokens >= 1) figures.tpot = generating / tokens;
  return figures;
}

Duration handshake_of(const Record& record) {
  return record.connect && record.connect->tls ? record.connect->tcp + *record.connect->tls : 0s;
}

std::vector<Chunk> chunks_with_text(const Record& record) {
  std::vector<Chunk> chunks = record.chunks;
  std::erase_if(chunks, [](const Chunk& chunk) { return chunk.textless; });
  return chunks;
}

std::optional<std::int64_t> pixels_of(const MediaInfo& item) {
  std::int64_t pixels = 0;
  if (!item.width || !item.height || __builtin_mul_overflow(*item.width, *item.height, &pixels))
    return std::nullopt;
  return pixels;
}

std::optional<double> aspect_ratio_of(const MediaInfo& item) {
  if (!item.width || item.height <= 0) return std::nullopt;
  return static_cast<double>(*item.width) / static_cast<double>(*item.height);
}

Bunching bunching_of(const Record& record, const RequestFigures& request) {
  const std::vector<Chunk>& chunks = record.chunks;
  if (chunks.empty()) return {};
  if (record.even_chunks) return {.gaps = request.streamed_tokens - 1};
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
