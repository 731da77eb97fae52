#include "compat/serving/block.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace inferometer::compat::serving {

Block::Block(const json::Value& result) : result_{result} {
  line(fmt::format("{:=^50}", " Serving Benchmark Result "));
}

void Block::row(std::string_view label, std::string_view key) {
  if (const json::Value* value = result_.find(key)) show(label, *value);
}

void Block::show(std::string_view label, const json::Value& value) {
  std::string text = value.is_set() ? printable(value.text) : "n/a";
  if (value.is_number() && !value.integer()) text = fmt::format("{:.2f}", value.number().value());
  line(fmt::format("{:<40} {:<10}", label, text));
}

void Block::line(std::string_view text) { text_.append(text).push_back('\n'); }

void Block::section(std::string_view title) { line(fmt::format("{:-^50}", title)); }

void Block::latency(std::string_view title, std::string_view name, std::string_view key,
                    std::span<const double> percentiles) {
  if (result_.find(fmt::format("mean_{}_ms", key)) == nullptr) return;
  section(title);
  row(fmt::format("Mean {} (ms):", name), fmt::format("mean_{}_ms", key));
  row(fmt::format("Median {} (ms):", name), fmt::format("median_{}_ms", key));
  for (const double p : percentiles)
    row(fmt::format("P{} {} (ms):", p, name), fmt::format("p{}_{}_ms", p, key));
}

std::string Block::text() const { return text_ + std::string(50, '=') + '\n'; }

}  // namespace inferometer::compat::serving
