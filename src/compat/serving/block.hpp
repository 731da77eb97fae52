#pragma once

#include <span>
#include <string>
#include <string_view>

#include "json/value.hpp"

namespace inferometer::compat::serving {

// The "Serving Benchmark Result" that scripts read from the console, made from the members of a result file.
class Block {
 public:
  explicit Block(const json::Value& result);

  // Nothing if the result lacks the key. A whole number or a text is shown as it is, and a null as "n/a".
  void row(std::string_view label, std::string_view key);
  void show(std::string_view label, const json::Value& value);
  void line(std::string_view text);
  void section(std::string_view title);
  // The section of one metric, if the result has it: its mean, median and percentiles.
  void latency(std::string_view title, std::string_view name, std::string_view key,
               std::span<const double> percentiles);

  std::string text() const;

 private:
  const json::Value& result_;
  std::string text_;
};

}  // namespace inferometer::compat::serving
