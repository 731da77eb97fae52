#include "config/source_text.hpp"

#include <algorithm>
#include <charconv>

#include "core/text.hpp"
#include "core/utf8.hpp"

namespace inferometer::config {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_surrogate_pair(char32_t high, char32_t low) { return high >> 10U == 0x36 && low >> 10U == 0x37; }
char32_t join_surrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high & 0x3FFU) << 10U) + (low & 0x3FFU);
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0;
    const char32_t first = static_cast<unsigned char>(bytes[at]);
    const char32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (is_surrogate_pair(code, unit(at + 2))) {
      at += 2;
      code = join_surrogates(code, unit(at));
    }
    append_utf8(text, code);
  }
  return text;
}

std::string to_utf8(std::string_view bytes) {
  // Without a mark, a config's first character is ASCII, so one of its two bytes is zero.
  const bool big_endian = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
  const bool little_endian = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0');
  std::string text = big_endian || little_endian ? from_utf16(bytes, big_endian) : std::string{bytes};
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  std::size_t start = 0;
  while (std::string_view{text}.substr(start).starts_with(mark)) start += mark.size();
  return text.erase(0, start);
}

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
         line.find(" - inference_perf") != none;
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

// The code in a "\uXXXX" at the start of `text`, or zero.
char32_t escaped_unit(std::string_view text) {
  unsigned code = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(text.data() + 2, text.data() + 6, code, 16);
  return code;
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
  const std::string text = without_log(with_line_feeds(to_utf8(bytes)));
  return looks_like_json(text) ? join_escaped_surrogates(text) : text;
}

}  // namespace inferometer::config
