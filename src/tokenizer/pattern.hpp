#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/json.hpp"

struct pcre2_real_code_8;

namespace inferometer::tokenizer {

constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

constexpr std::string_view qwen2_pattern =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

// The built-in tokenizer's. It is GPT-2's for Latin script. Real tokenizers take about one character of
// Chinese, Japanese or Korean at a time, and about three of other scripts.
constexpr std::string_view builtin_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{Latin}+| ?[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]| ?\p{L}{1,3}|)"
    R"( ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// Within a text of under 4 GiB.
struct Match {
  Match() = default;
  Match(std::size_t from, std::size_t to, bool part = false)
      : start{static_cast<std::uint32_t>(from)}, end{static_cast<std::uint32_t>(to)}, is_part{part} {}

  std::uint32_t start, end;
  bool is_part;  // A model has cut it out of a longer piece.
};

// Appends a pattern's matches from `at` on, and returns where it stopped: at the end of the text, or before a
// match that only the regex engine can find.
using Scanner = std::size_t (*)(std::string_view text, std::size_t at, std::vector<Match>& matches);

struct KnownPattern {
  std::string_view source;
  Scanner scanner;
};

// The split patterns of common models.
std::span<const KnownPattern> known_patterns();

// A string or a regular expression to look for.
class Pattern {
 public:
  static Pattern literal(std::string_view text);
  // In Oniguruma's syntax. What PCRE2 would read differently is translated or refused.
  static Pattern regex(std::string_view source);
  // From {"String": ...} or {"Regex": ...}.
  static Pattern read(const Json& pattern);

  // Appends the matches, which do not overlap. `text` must be valid UTF-8.
  // True if they are known to cover all of it, and none is empty.
  bool find_all(std::string_view text, std::vector<Match>& matches) const;
  void append_replaced(std::string& out, std::string_view text, std::string_view replacement) const;

 private:
  std::string literal_;
  std::shared_ptr<pcre2_real_code_8> code_;
  Scanner scanner_ = nullptr;
};

}  // namespace inferometer::tokenizer
