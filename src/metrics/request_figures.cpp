#include "metrics/request_figures.hpp"

#include <algorithm>

namespace inferometer::metrics {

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
  for (const Chunk& chunk : record.chunks) figures.streamed_tokens += chunk.tokens;
  const std::span<const Chunk> paced = paced_chunks(record);
  if (paced.size() < 2) return figures;
  for (const Chunk& chunk : paced.subspan(1)) figures.paced_tokens += chunk.tokens;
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

}  // namespace inferometer::metrics
