#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace inferometer {

constexpr std::size_t npos = std::string_view::npos;

// These three treat only ASCII as having case or being space.
std::string lower_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string_view trim(std::string_view text);

// One line that cannot steer a terminal: control characters and broken UTF-8 become escapes.
std::string printable(std::string_view text);

// At most `limit` bytes of `text`, cut between characters, with "..." where something was left out.
std::string excerpt(std::string_view text, std::size_t limit);

// The candidate that `word` is probably a mistyping of.
std::optional<std::string_view> near_miss(std::string_view word,
                                          std::span<const std::string_view> candidates);

// 19366 as "19,366".
std::string with_commas(std::uint64_t number);

// "1 request", "19,366 requests".
std::string count_of(std::uint64_t number, std::string_view noun);

}  // namespace inferometer
