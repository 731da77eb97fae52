#include "tokenizer/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

namespace inferometer::tokenizer::unicode {
namespace {

using Codes = std::vector<utf8proc_int32_t>;

int combining_class(utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; }

// A stable sort. libstdc++ 12's own uses a function that Clang reports as deprecated.
void sort_by_class(std::span<utf8proc_int32_t> run) {
  std::vector<std::tuple<int, std::size_t, utf8proc_int32_t>> keyed;
  keyed.reserve(run.size());
  for (const auto code : run) keyed.emplace_back(combining_class(code), keyed.size(), code);
  std::ranges::sort(keyed);
  std::ranges::transform(keyed, run.begin(), [](const auto& item) { return std::get<2>(item); });
}

// utf8proc's own ordering takes quadratic time on a long run of marks.
void order_marks(Codes& codes) {
  for (auto run = codes.begin(); run != codes.end();) {
    const auto end = std::find_if(run + 1, codes.end(), [](auto code) { return combining_class(code) == 0; });
    if (!std::ranges::is_sorted(run, end, {}, combining_class)) sort_by_class({run, end});
    run = end;
  }
}

void append_normalized_run(std::string& out, std::string_view run, Form form) {
  if (is_ascii(run)) {
    out += run;
    return;
  }
  thread_local Codes codes;
  codes.clear();
  const bool compatible = form == Form::nfkc || form == Form::nfkd;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0));
  each_character(run, [&](char32_t code, std::string_view) {
    std::array<utf8proc_int32_t, 18> parts{};  // U+FDFA has the longest decomposition.
    const auto size = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts.data(), parts.size(),
                                              options, nullptr);
    codes.insert(codes.end(), parts.begin(), parts.begin() + size);
  });
  order_marks(codes);
  if (form == Form::nfc || form == Form::nfkc) {
    const auto compose = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    codes.resize(
        static_cast<std::size_t>(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), compose)));
  }
  for (const auto code : codes) append_utf8(out, static_cast<char32_t>(code));
}

void append_normalized_runs(std::string& out, std::string_view text, Form form) {
  if (is_ascii(text)) {
    out += text;
    return;
  }
  // Any other character passes through and ends a run, even if utf8proc knows better.
  std::size_t run = 0;
  std::size_t at = 0;
  each_character(text, [&](char32_t code, std::string_view bytes) {
    if (code < 0x80 ? code <= ' ' : !normalizing.contains(code)) {
      append_normalized_run(out, text.substr(run, at - run), form);
      out += bytes;
      run = at + bytes.size();
    }
    at += bytes.size();
  });
  append_normalized_run(out, text.substr(run), form);
}

Kind kind_of(char32_t code) {
  const std::string_view category = utf8proc_category_string(static_cast<utf8proc_int32_t>(code));
  if (category == "Lu" || category == "Lt") return Kind::upper;
  if (category == "Ll") return Kind::lower;
  if (category[0] == 'L') return Kind::caseless;
  if (category[0] == 'M') return Kind::mark;
  if (category[0] == 'P' || category[0] == 'S') return Kind::symbol;
  return category[0] == 'C' ? Kind::control : Kind::number_or_space;
}

// The bytes at the start of `text` that could begin a character; at least one.
std::size_t broken_size(std::string_view text) {
  for (const std::size_t size : {3U, 2U}) {
    if (text.size() >= size && read_utf8(std::string{text.substr(0, size)} + "\x80\x80").valid) return size;
  }
  return 1;
}

// Marks that are newer than utf8proc still extend a grapheme.
utf8proc_int32_t for_grapheme_rules(char32_t code) {
  const Range* range = stand_ins.find(code);
  const bool mark = range != nullptr &&
                    utf8proc_category(static_cast<utf8proc_int32_t>(range->value)) == UTF8PROC_CATEGORY_MN;
  return static_cast<utf8proc_int32_t>(mark ? range->value : code);
}

}  // namespace

const Range* Table::find(char32_t code) const {
  if (code < ranges.front().first) return nullptr;
  const auto range = std::ranges::lower_bound(ranges, code, {}, &Range::last);
  return range != ranges.end() && range->first <= code ? &*range : nullptr;
}

Traits find_traits(char32_t code) {
  const Range* stand_in = stand_ins.find(code);
  const Kind kind = is_white_space(code) ? Kind::number_or_space : kind_of(stand_in ? stand_in->value : code);
  std::string alone;
  std::string composed;
  append_utf8(alone, code);
  append_normalized_runs(composed, alone, Form::nfc);
  const bool may_join =
      normalizing.contains(code) && (kind == Kind::mark || (code >= 0x1100 && code <= 0x11FF));
  Traits traits{.has_stand_in = stand_in != nullptr, .survives_nfc = !may_join && composed == alone};
  traits.kind = kind;  // GCC 12 refuses it in the braces.
  return traits;
}

Utf8Character last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && is_utf8_continuation(text[start])) --start;
  return read_utf8(text.substr(start));
}

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_white_space(read_utf8(text).code)) text.remove_prefix(read_utf8(text).size);
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_white_space(last_character(text).code))
    text.remove_suffix(last_character(text).size);
  return text;
}

std::string repaired(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Utf8Character character = read_utf8(text);
    append_utf8(out, character.code);
    text.remove_prefix(character.valid ? character.size : broken_size(text));
  }
  return out;
}

void append_normalized(std::string& out, std::string_view text, Form form) {
  if (form != Form::nfc) {
    append_normalized_runs(out, text, form);
    return;
  }
  // Nearly all text is in this form already. Only a character that may not be is worked on, with the one
  // before it and any more of its like.
  std::size_t done = 0;
  for (std::size_t at = skip_ascii(text, 0); at < text.size(); at = skip_ascii(text, at)) {
    if (const Utf8Character next = read_valid(&text[at]); traits_of(next.code).survives_nfc) {
      at += next.size;
      continue;
    }
    const std::size_t start = at == 0 ? 0 : at - last_character(text.substr(0, at)).size;
    while (at < text.size() && !traits_of(read_utf8(text.substr(at)).code).survives_nfc)
      at += read_utf8(text.substr(at)).size;
    out += text.substr(done, start - done);
    append_normalized_runs(out, text.substr(start, at - start), form);
    done = at;
  }
  out += text.substr(done);
}

void append_lower_case(std::string& out, std::string_view text) {
  each_character(text, [&](char32_t code, std::string_view) {
    if (code < 0x80)
      out += static_cast<char>(code >= 'A' && code <= 'Z' ? code + ('a' - 'A') : code);
    else if (code == U'\u0130')
      out += "i\u0307";
    else if (const Range* range = new_lower_case.find(code))
      append_utf8(out, range->value);
    else
      append_utf8(out, static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code))));
  });
}

std::size_t grapheme_size(std::string_view text) {
  const Utf8Character first = read_utf8(text);
  std::size_t size = first.size;
  utf8proc_int32_t previous = for_grapheme_rules(first.code);
  utf8proc_int32_t state = 0;
  while (size < text.size()) {
    const Utf8Character next = read_utf8(text.substr(size));
    const utf8proc_int32_t code = for_grapheme_rules(next.code);
    if (utf8proc_grapheme_break_stateful(previous, code, &state)) break;
    previous = code;
    size += next.size;
  }
  return size;
}

}  // namespace inferometer::tokenizer::unicode
