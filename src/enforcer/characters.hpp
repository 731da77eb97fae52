#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Sets of code points.
namespace inferometer::enforcer {

constexpr char32_t last_code = 0x10FFFF;

struct Range {
  char32_t first, last;
  auto operator<=>(const Range&) const = default;
};

// Sorted and apart, as all of these return them.
using Characters = std::vector<Range>;

Characters tidied(Characters ranges);
Characters joined(Characters a, const Characters& b);
// These two leave out the surrogates.
Characters common(const Characters& a, const Characters& b);
Characters all_but(const Characters& characters);

Characters with_other_cases(Characters characters);

// The characters of `alphabet`, or all if it is empty.
Characters alphabet_of(std::string_view alphabet);

// A Unicode general category, such as "L" or "Nd".
std::optional<Characters> category(std::string_view name);

// Throws Error, naming `what`, if the text is not UTF-8.
std::u32string code_points(std::string_view text, std::string_view what);

}  // namespace inferometer::enforcer
