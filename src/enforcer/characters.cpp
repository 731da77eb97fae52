#include "enforcer/characters.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <map>

#include "base/characters.hpp"
#include "base/error.hpp"
#include "enforcer/interner.hpp"

namespace inferometer::enforcer {
namespace {

bool contains(const Characters& characters, char32_t code) {
  const auto found = std::ranges::lower_bound(characters, code, {}, &Range::last);
  return found != characters.end() && found->first <= code;
}

std::vector<std::pair<char32_t, char32_t>> find_case_pairs() {
  constexpr utf8proc_int32_t last_cased = 0x1E943;
  std::vector<std::pair<char32_t, char32_t>> pairs;
  for (utf8proc_int32_t code = 0; code <= last_cased; ++code) {
    for (const utf8proc_int32_t other : {utf8proc_tolower(code), utf8proc_toupper(code)}) {
      if (other != code) pairs.emplace_back(code, other);
    }
  }
  return pairs;
}

std::map<std::string_view, Characters> find_categories() {
  std::map<std::string_view, Characters> categories;
  utf8proc_int32_t first = 0;
  for (utf8proc_int32_t code = 1; code <= 0x110000; ++code) {
    if (code < 0x110000 && utf8proc_category(code) == utf8proc_category(first)) continue;
    categories[utf8proc_category_string(first)].push_back(
        {static_cast<char32_t>(first), static_cast<char32_t>(code - 1)});
    first = code;
  }
  return categories;
}

}  // namespace

Characters tidied(Characters ranges) {
  sort_unique(ranges);
  Characters result;
  for (const Range range : ranges) {
    if (!result.empty() && range.first <= result.back().last + 1)
      result.back().last = std::max(result.back().last, range.last);
    else
      result.push_back(range);
  }
  return result;
}

Characters joined(Characters a, const Characters& b) {
  a.insert(a.end(), b.begin(), b.end());
  return tidied(std::move(a));
}

Characters common(const Characters& a, const Characters& b) {
  Characters result;
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end(); ++(x->last < y->last ? x : y)) {
    const Range shared{std::max(x->first, y->first), std::min(x->last, y->last)};
    for (const Range part : {Range{shared.first, std::min<char32_t>(shared.last, 0xD7FF)},
                             Range{std::max<char32_t>(shared.first, 0xE000), shared.last}}) {
      if (part.first <= part.last) result.push_back(part);
    }
  }
  return result;
}

Characters all_but(const Characters& characters) {
  Characters result;
  char32_t next = 0;
  for (const Range range : joined(characters, {{0xD800, 0xDFFF}})) {
    if (range.first > next) result.push_back({next, range.first - 1});
    next = range.last + 1;
  }
  if (next <= last_code) result.push_back({next, last_code});
  return result;
}

Characters with_other_cases(Characters characters) {
  static const auto pairs = find_case_pairs();
  // Twice, to get from "K" by way of "k" to the Kelvin sign.
  for (int round = 0; round < 2; ++round) {
    Characters more;
    for (const auto& [a, b] : pairs) {
      if (contains(characters, a) != contains(characters, b)) more.insert(more.end(), {{a, a}, {b, b}});
    }
    characters = joined(std::move(characters), more);
  }
  return characters;
}

Characters alphabet_of(std::string_view alphabet) {
  if (alphabet.empty()) return all_but({});
  Characters characters;
  for (const char32_t code : code_points(alphabet, "the alphabet")) characters.push_back({code, code});
  return tidied(std::move(characters));
}

std::optional<Characters> category(std::string_view name) {
  static const auto categories = find_categories();
  Characters result;
  for (const auto& [full_name, characters] : categories) {
    if (!name.empty() && full_name.starts_with(name)) result = joined(std::move(result), characters);
  }
  if (result.empty()) return std::nullopt;
  return result;
}

std::u32string code_points(std::string_view text, std::string_view what) {
  if (!is_valid_utf8(text)) throw Error{std::string{what} + " is not valid UTF-8"};
  return codes_of(text);
}

}  // namespace inferometer::enforcer
