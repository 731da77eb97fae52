#include "workload/trace/json_objects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace inferometer::workload {
namespace {

bool ends_line(char c) { return c == '\n' || c == '\r'; }

void drop_last_comma(std::string& text) {
  const std::size_t last = text.find_last_not_of(" \t\r\n");
  if (text[last] == ',') text.resize(last);
}

}  // namespace

JsonObjects::JsonObjects(LineReader text, std::size_t max_object_bytes, std::string_view hint)
    : text_{std::move(text)}, max_object_bytes_{max_object_bytes}, hint_{hint} {}

std::string* JsonObjects::next() {
  if (!find_object()) return nullptr;
  object_ = "{";
  bool in_string = false;
  bool escaped = false;
  for (int depth = 1; depth > 0;) {
    if (in_string && !escaped) take_plain_text();
    if (!fill() || (in_string && ends_line(block_.front())))
      refuse("this row is cut short, or a quote or brace is missing");
    if (object_.size() >= max_object_bytes_) {
      refuse(
          fmt::format("this row does not end within the limit of {} bytes", with_commas(max_object_bytes_)));
    }
    const char c = take();
    if (!in_string && c == '}') drop_last_comma(object_);
    object_ += c;
    if (std::exchange(escaped, false)) continue;
    escaped = in_string && c == '\\';
    if (c == '"') in_string = !in_string;
    if (!in_string && c == '{') ++depth;
    if (!in_string && c == '}') --depth;
  }
  return &object_;
}

bool JsonObjects::fill() {
  if (block_.empty()) block_ = text_.next_block();
  return !block_.empty();
}

char JsonObjects::take() {
  const char c = block_.front();
  block_.remove_prefix(1);
  if (c == '\r' || (c == '\n' && last_ != '\r')) ++line_;
  return last_ = c;
}

void JsonObjects::take_plain_text() {
  const auto* end =
      std::ranges::find_if(block_, [](char c) { return c == '"' || c == '\\' || ends_line(c); });
  object_.append(block_.begin(), end);
  block_ = {end, block_.end()};
}

bool JsonObjects::find_object() {
  // With the bytes of a byte-order mark, which joined files have in the middle.
  constexpr std::string_view between = " \t\r\n,\x1A\x1E\xEF\xBB\xBF";
  while (fill()) {
    const char c = take();
    if (c == '{') {
      start_line_ = line_;
      return true;
    }
    if (c == '[' || c == ']') {
      in_array_ = c == '[';
    } else if (between.find(c) == std::string_view::npos) {
      skip_remark(c);
    }
  }
  if (in_array_) refuse("the file ends after this row, without the array's closing bracket");
  return false;
}

void JsonObjects::skip_remark(char first) {
  std::string text{first};
  while (fill() && !ends_line(block_.front()) && text.size() < max_object_bytes_) text += take();
  const bool is_comment = first == '#' || text.starts_with("//") || text.starts_with("```");
  const bool is_title = start_line_ == 0 && text.find('"') == std::string::npos;
  if (is_title) in_array_ = in_array_ && text.find(']') == std::string::npos;
  if (is_comment || is_title) return;
  start_line_ = line_;
  refuse(fmt::format("\"{}\" is not a JSON object", excerpt(text, 60)));
}

void JsonObjects::refuse(std::string problem) const {
  throw Error{Diagnostic{text_.file(), start_line_, std::move(problem), hint_}};
}

}  // namespace inferometer::workload
