#include "conformance/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/error.hpp"

namespace inferometer::conformance {
namespace {

constexpr std::uint32_t max_backtracks = 2'000'000;
constexpr std::uint32_t max_heap_kib = 64 * 1024;

PCRE2_SPTR bytes_of(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

std::shared_ptr<pcre2_code> compile(std::string_view source, std::uint32_t options) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(bytes_of(source), source.size(), options, &error, &offset, nullptr);
  if (code) return {code, pcre2_code_free};
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  throw Error{fmt::format("{}, at byte {}", reinterpret_cast<const char*>(message.data()), offset)};
}

bool starts_with_shorthand(std::string_view text) {
  return text.size() >= 2 && text[0] == '\\' &&
         std::string_view{"dDsSwW"}.find(text[1]) != std::string_view::npos;
}

bool starts_with_upper_bound(std::string_view text) {
  const std::size_t end = text.find_first_not_of("0123456789", 2);
  return text.starts_with("{,") && end != std::string_view::npos && end > 2 && text[end] == '}';
}

// Servers' engines read "{,3}" as "{0,3}", and the hyphen of "[\w-.]" as itself. PCRE2 does neither.
std::string in_pcre2_spelling(std::string_view source) {
  std::string text;
  bool in_class = false;
  bool after_shorthand = false;
  while (!source.empty()) {
    const char c = source.front();
    const std::string_view item = source.substr(0, c == '\\' ? 2 : 1);
    if (in_class && c == '-' && (after_shorthand || starts_with_shorthand(source.substr(1)))) text += '\\';
    text += item;
    if (!in_class && starts_with_upper_bound(source)) text += '0';
    if (c == '[' || c == ']') in_class = c == '[';
    after_shorthand = starts_with_shorthand(source);
    source.remove_prefix(item.size());
  }
  return text;
}

}  // namespace

Regex::Regex(std::string_view source, Extent extent) : extent_{extent} {
  std::uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
  // JavaScript's \uXXXX, at the price of \x{...}.
  if (source.find("\\u") != std::string_view::npos) options |= PCRE2_ALT_BSUX;
  std::string text = in_pcre2_spelling(source);
  ascii_ = compile(text, options);  // First alone, since "a)(b" would compile once wrapped.
  if (extent == Extent::whole_text) {
    // PCRE2_ENDANCHORED rules out partial matches.
    text = "(?:" + text + ")\\z";
    options |= PCRE2_ANCHORED;
    ascii_ = compile(text, options);
  }
  unicode_ = compile(text, options | PCRE2_UCP);
}

Regex::Match Regex::match(std::string_view text) const {
  const Match first = match(*ascii_, text);
  if (first == Match::yes || std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; }))
    return first;
  return std::max(first, match(*unicode_, text));
}

Regex::Match Regex::match(const pcre2_code& code, std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data{
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> limits{
      pcre2_match_context_create(nullptr), pcre2_match_context_free};
  if (!data || !limits) return Match::gave_up;
  pcre2_set_match_limit(limits.get(), max_backtracks);
  pcre2_set_heap_limit(limits.get(), max_heap_kib);
  const int result =
      pcre2_match(&code, bytes_of(text), text.size(), 0,
                  extent_ == Extent::whole_text ? PCRE2_PARTIAL_SOFT : 0, data.get(), limits.get());
  if (result >= 0) return Match::yes;
  if (result == PCRE2_ERROR_PARTIAL) return Match::so_far;
  const bool is_broken_text = result <= PCRE2_ERROR_UTF8_ERR1 && result >= PCRE2_ERROR_UTF8_ERR21;
  return result == PCRE2_ERROR_NOMATCH || is_broken_text ? Match::no : Match::gave_up;
}

}  // namespace inferometer::conformance
