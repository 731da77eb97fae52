#include "expr/jinja/strings.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "base/characters.hpp"
#include "base/text.hpp"
#include "expr/jinja/value.hpp"

namespace inferometer::expr::jinja {
namespace {

std::string_view edge_character(std::string_view text, Side side) {
  if (side == Side::left) return text.substr(0, read_utf8(text).size);
  std::size_t size = 1;
  while (size < 4 && size < text.size() && is_utf8_continuation(text[text.size() - size])) ++size;
  const std::string_view last = text.substr(text.size() - size);
  return read_utf8(last).size == size ? last : last.substr(size - 1);
}

// Removes `size` bytes from one side of `text`, and returns them.
std::string_view take(std::string_view& text, std::size_t size, Side side) {
  const std::string_view taken = text.substr(side == Side::left ? 0 : text.size() - size, size);
  text = text.substr(side == Side::left ? size : 0, text.size() - size);
  return taken;
}

std::string_view skip_while(std::string_view text, Side side, const auto& matches) {
  while (!text.empty()) {
    const std::string_view character = edge_character(text, side);
    if (!matches(read_utf8(character).code)) break;
    take(text, character.size(), side);
  }
  return text;
}

void add_part(std::vector<std::string_view>& parts, std::string_view part) {
  check_size(parts.size() * sizeof(Value));
  parts.push_back(part);
}

std::vector<std::string_view> split_words(std::string_view text, std::int64_t limit, Side from) {
  std::vector<std::string_view> parts;
  while (!(text = skip_while(text, from, is_python_space)).empty()) {
    const auto in_word = [&](char32_t code) { return limit == 0 || !is_python_space(code); };
    add_part(parts, take(text, text.size() - skip_while(text, from, in_word).size(), from));
    if (limit > 0) --limit;
  }
  return parts;
}

bool ends_line(char32_t code) {
  return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 || code == 0x2028 ||
         code == 0x2029;
}

bool starts_word_after(utf8proc_int32_t code, Case style) {
  if (style == Case::title) return utf8proc_tolower(code) == utf8proc_toupper(code);
  if (style != Case::words) return style == Case::upper;
  const auto character = static_cast<char32_t>(code);
  return is_python_space(character) || std::u32string_view{U"-({[<"}.find(character) != npos;
}

}  // namespace

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(read_utf8(text).size);
  return count;
}

std::vector<std::size_t> character_offsets(std::string_view text) {
  std::vector<std::size_t> offsets{0};
  while (offsets.back() < text.size())
    offsets.push_back(offsets.back() + read_utf8(text.substr(offsets.back())).size);
  return offsets;
}

std::size_t find_text(std::string_view text, std::string_view part, std::size_t from) {
  if (part.empty()) return from;
  if (from >= text.size()) return npos;
  const void* found = ::memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found ? static_cast<std::size_t>(static_cast<const char*>(found) - text.data()) : npos;
}

std::string_view strip(std::string_view text, Side side, std::optional<std::string_view> characters) {
  std::u32string codes = codes_of(characters.value_or(""));
  std::ranges::sort(codes);
  const auto matches = [&](char32_t code) {
    return characters ? std::ranges::binary_search(codes, code) : is_python_space(code);
  };
  if (side != Side::right) text = skip_while(text, Side::left, matches);
  return side == Side::left ? text : skip_while(text, Side::right, matches);
}

std::vector<std::string_view> split(std::string_view text, std::optional<std::string_view> separator,
                                    std::int64_t limit, Side from) {
  if (separator && separator->empty()) throw Fault{"cannot split at an empty separator"};
  std::vector<std::string_view> parts;
  if (separator) {
    // A split from the right searches the mirror image.
    const bool mirror = from == Side::right;
    const std::string mirrored_text = mirror ? std::string{text.rbegin(), text.rend()} : "";
    const std::string mirrored_separator = mirror ? std::string{separator->rbegin(), separator->rend()} : "";
    const std::string_view searched = mirror ? mirrored_text : text;
    for (; limit != 0; limit -= limit > 0 ? 1 : 0) {
      const std::size_t done = searched.size() - text.size();
      const std::size_t at = find_text(searched, mirror ? mirrored_separator : *separator, done);
      if (at == npos) break;
      add_part(parts, take(text, at - done, from));
      take(text, separator->size(), from);
    }
    parts.push_back(text);
  } else {
    parts = split_words(text, limit, from);
  }
  if (from == Side::right) std::ranges::reverse(parts);
  return parts;
}

std::vector<std::string_view> split_lines(std::string_view text, bool keep_ends) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view rest =
        skip_while(text, Side::left, [](char32_t code) { return !ends_line(code); });
    std::size_t end_size = rest.empty() ? 0 : read_utf8(rest).size;
    if (rest.starts_with("\r\n")) end_size = 2;
    const std::string_view line = take(text, text.size() - rest.size() + end_size, Side::left);
    add_part(lines, keep_ends ? line : line.substr(0, line.size() - end_size));
  }
  return lines;
}

std::string replace(std::string_view text, std::string_view old_part, std::string_view new_part,
                    std::int64_t limit) {
  std::string result;
  for (; limit != 0; limit -= limit > 0 ? 1 : 0) {
    const std::size_t at = find_text(text, old_part);
    if (at == npos) break;
    result.append(text.substr(0, at)).append(new_part);
    check_size(result.size());
    text.remove_prefix(at + old_part.size());
    if (!old_part.empty()) continue;
    if (text.empty()) break;
    result += take(text, read_utf8(text).size, Side::left);
  }
  return result.append(text);
}

std::string change_case(std::string_view text, Case style) {
  std::string result;
  bool upper = style != Case::lower;
  while (!text.empty()) {
    const Utf8Character character = read_utf8(text);
    const std::string_view bytes = take(text, character.size, Side::left);
    const auto code = static_cast<utf8proc_int32_t>(character.code);
    if (!character.valid) {
      result += bytes;
    } else if (upper && character.code == U'ß') {
      result += "SS";
    } else {
      append_utf8(result, static_cast<char32_t>(upper ? utf8proc_toupper(code) : utf8proc_tolower(code)));
    }
    upper = starts_word_after(code, style);
  }
  return result;
}

std::string escape_html(std::string_view text) {
  std::string result = replace(text, "&", "&amp;", -1);
  for (const auto& [plain, escaped] :
       {std::pair{"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}}) {
    result = replace(result, plain, escaped, -1);
  }
  return result;
}

}  // namespace inferometer::expr::jinja
