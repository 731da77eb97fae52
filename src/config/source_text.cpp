#include "config/source_text.hpp"

#include <algorithm>

#include "base/encodings.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace inferometer::config {
namespace {

std::string with_line_feeds(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) result += text[i] == '\r' ? '\n' : text[i];
  }
  return result;
}

// "2025-01-31 12:00:00,123 - inference_perf.config - INFO - ..."
bool is_log_line(std::string_view line) {
  return !line.empty() && line.front() >= '0' && line.front() <= '9' &&
         line.find(" - inference_perf") != npos;
}

std::string without_log(std::string_view text) {
  std::string config;
  std::size_t lines = 0;
  bool ended = false;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    const std::string_view whole_line = text.substr(0, line.size() + 1);
    text.remove_prefix(whole_line.size());
    ++lines;
    if (is_log_line(line)) {
      ended = !trim(line).ends_with("Benchmarking with the following config:");
      if (!ended) config.assign(lines, '\n');
    } else if (!ended) {
      config += whole_line;
    }
  }
  return config;
}

// JSON escapes an emoji as two halves, which YAML does not allow.
std::string join_escaped_surrogates(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t high = escaped_unit(text);
    const char32_t low = high == 0 ? 0 : escaped_unit(text.substr(6));
    if (is_surrogate_pair(high, low)) {
      append_utf8(result, join_surrogates(high, low));
      text.remove_prefix(12);
    } else {
      const std::string_view next = text.substr(0, text.front() == '\\' ? 2 : 1);
      result += next;
      text.remove_prefix(next.size());
    }
  }
  return result;
}

}  // namespace

bool looks_like_json(std::string_view text) {
  return trim(text).starts_with('{') || trim(text).starts_with('[');
}

std::string yaml_text(std::string_view bytes) {
  const std::string text = without_log(with_line_feeds(decode_file(bytes)));
  return looks_like_json(text) ? join_escaped_surrogates(text) : text;
}

}  // namespace inferometer::config
