#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Python's string operations, on UTF-8. A byte that is not UTF-8 counts as a character and is kept.
namespace inferometer::expr::jinja {

enum class Side : std::uint8_t { left, right, both };
enum class Case : std::uint8_t { lower, upper, capitalized, title, words };

std::size_t count_characters(std::string_view text);
// Where each character starts, and then the text's size.
std::vector<std::size_t> character_offsets(std::string_view text);
// In linear time, which std::string_view::find does not promise.
std::size_t find_text(std::string_view text, std::string_view part, std::size_t from = 0);

// Removes any of `characters`; without them, white space.
std::string_view strip(std::string_view text, Side side, std::optional<std::string_view> characters = {});

// Without a separator, splits at runs of white space. A negative `limit` is none.
std::vector<std::string_view> split(std::string_view text, std::optional<std::string_view> separator,
                                    std::int64_t limit, Side from);
std::vector<std::string_view> split_lines(std::string_view text, bool keep_ends);
std::string replace(std::string_view text, std::string_view old_part, std::string_view new_part,
                    std::int64_t limit);

// `title` starts a word after any character without case, as Python does; `words` after spaces, hyphens and
// opening brackets, as Jinja's filter does.
std::string change_case(std::string_view text, Case style);
std::string escape_html(std::string_view text);

}  // namespace inferometer::expr::jinja
