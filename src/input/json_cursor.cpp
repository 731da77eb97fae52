#include "input/json_cursor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encodings.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer::input {
namespace {

constexpr std::size_t json_block_bytes = std::size_t{256} << 10U;

constexpr bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

// The closing quote of the string that opens at `start`, or the end of its line if it does not close there.
std::size_t string_stop(std::string_view text, std::size_t start) {
  for (std::size_t from = start + 1;;) {
    const std::size_t quote = text.find('"', from);
    if (const std::size_t lf = text.substr(0, quote).find('\n', from); lf != npos) return lf;
    if (quote == npos) return npos;
    std::size_t slashes = 0;
    while (text[quote - 1 - slashes] == '\\') ++slashes;
    if (slashes % 2 == 0) return quote;
    from = quote + 1;
  }
}

// `open` holds the brackets that are open, and `last` is the character before the brace, but for space.
bool brace_can_follow(char last, std::string_view open) {
  return last == '[' || last == ':' || (last == ',' && open.back() == '[');
}

// A brace also closes the lists inside it, so that a missing bracket spoils one row only.
void close_bracket(char bracket, std::string& open) {
  if (bracket == '}') {
    while (open.size() > 1 && open.back() == '[') open.pop_back();
  }
  if (bracket == '}' || open.back() == '[') open.pop_back();
}

JsonExtent container_extent(std::string_view text) {
  std::vector<std::size_t> loose_commas;
  std::string open{text.front()};
  std::size_t last = 0;
  for (std::size_t at = 1; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = string_stop(text, at);
      if (at == npos || text[at] != '"') return {.size = at};
    } else if (c == '{' || c == '[') {
      if (c == '{' && text[at - 1] == '\n' && !brace_can_follow(text[last], open)) return {.size = at - 1};
      open += c;
    } else if (c == '}' || c == ']') {
      if (c == '}' && text[last] == ',') loose_commas.push_back(last);
      close_bracket(c, open);
      if (open.empty()) return {at + 1, true, std::move(loose_commas)};
    }
    if (!is_space(c)) last = at;
  }
  return {};
}

}  // namespace

JsonExtent json_extent(std::string_view text, std::string_view stops) {
  if (text.empty()) return {};
  if (text.front() == '{' || text.front() == '[') return container_extent(text);
  if (text.front() != '"') return {.size = text.find_first_of(stops, 1)};
  const std::size_t stop = string_stop(text, 0);
  const bool is_closed = stop != npos && text[stop] == '"';
  return {.size = is_closed ? stop + 1 : stop, .is_closed = is_closed};
}

std::string_view without_space(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

JsonCursor::JsonCursor(OpenText text, std::size_t max_value_bytes, std::string hint)
    : buffer_{std::move(text.head)},
      source_{std::move(text.rest)},
      file_{std::move(text.file)},
      max_value_bytes_{max_value_bytes},
      hint_{std::move(hint)} {}

bool JsonCursor::skip_to_value() {
  for (std::size_t skipped = 0;; padding_.add(skipped, file_, line_)) {
    const std::string_view text = peek(byte_order_mark.size());
    if (text.empty()) return false;
    if (is_space(text.front()) || text.front() == ',') {
      skipped = take(std::max<std::size_t>(rest().size() - without_space(rest()).size(), 1)).size();
    } else if (text == byte_order_mark) {
      skipped = take(text.size()).size();
    } else if (text.starts_with('#') || text.starts_with("//") || text == "```") {
      skipped = take_value("\r\n").size();
    } else {
      padding_.add_row();
      return true;
    }
  }
}

std::string_view JsonCursor::peek(std::size_t size) {
  if (!ended_ && rest().size() < size) {
    buffer_.erase(0, std::exchange(taken_, 0));
    ended_ = !fill_to(size + json_block_bytes, buffer_, *source_);
  }
  return rest().substr(0, size);
}

JsonExtent JsonCursor::measure(std::string_view stops) {
  JsonExtent extent = json_extent(rest(), stops);
  while (extent.size == npos && !ended_ && rest().size() <= max_value_bytes_) {
    peek(std::min(2 * rest().size(), max_value_bytes_) + 1);
    extent = json_extent(rest(), stops);
  }
  check_size(std::min(extent.size, rest().size()));
  return extent;
}

std::string_view JsonCursor::take(std::size_t size) {
  const std::string_view text = rest().substr(0, size);
  taken_ += text.size();
  for (std::size_t at = text.find('\r'); at != npos; at = text.find('\r', at + 1)) ++line_;
  for (std::size_t at = text.find('\n'); at != npos; at = text.find('\n', at + 1)) {
    if (!(at == 0 ? after_cr_ : text[at - 1] == '\r')) ++line_;
  }
  after_cr_ = text.ends_with('\r');
  return text;
}

void JsonCursor::check_size(std::size_t size) const {
  if (size <= max_value_bytes_) return;
  throw Error{Diagnostic{file_, line_,
                         fmt::format("this row is over the limit of {} bytes", with_commas(max_value_bytes_)),
                         hint_}};
}

}  // namespace inferometer::input
