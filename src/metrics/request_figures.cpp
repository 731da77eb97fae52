#include "metrics/request_figures.hpp"

namespace inferometer::metrics {

RequestFigures figures_of(const Record& record) {
  const Usage& usage = record.usage;
  RequestFigures figures{
      .prompt_tokens = usage.prompt_tokens ? usage.prompt_tokens : record.client_prompt_tokens,
      .output_tokens = usage.completion_tokens ? usage.completion_tokens : record.client_output_tokens,
      .output_len = record.client_output_tokens ? record.client_output_tokens : usage.completion_tokens,
      .request_latency = record.end - record.start};
  const auto output = static_cast<double>(figures.output_tokens.value_or(0));
  if (output >= 1) figures.ntpot = *figures.request_latency / output;
  if (record.chunks.empty()) return figures;

  figures.ttft = record.chunks.front().at - record.start;
  for (const Chunk& chunk : record.chunks) figures.streamed_tokens += chunk.tokens;
  if (figures.streamed_tokens < 2) return figures;
  const Nanoseconds generating = record.chunks.back().at - record.chunks.front().at;
  figures.mean_itl = generating / static_cast<double>(figures.streamed_tokens - 1);
  if (output >= 2) figures.tpot = generating / (output - 1);
  return figures;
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
