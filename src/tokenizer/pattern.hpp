#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/ascii_split.hpp"
#include "tokenizer/json.hpp"

struct pcre2_real_code_8;

namespace inferometer::tokenizer {

struct Match {
  std::size_t start, end;
};

// A string or a regular expression to look for.
class Pattern {
 public:
  static Pattern literal(std::string_view text);
  // In Oniguruma's syntax. What PCRE2 would read differently is translated or refused.
  static Pattern regex(std::string_view source);
  // From {"String": ...} or {"Regex": ...}.
  static Pattern read(const Json& pattern);

  // Appends the matches, which do not overlap. `text` must be valid UTF-8.
  void find_all(std::string_view text, std::vector<Match>& matches) const;
  void append_replaced(std::string& out, std::string_view text, std::string_view replacement) const;

 private:
  std::string literal_;
  std::shared_ptr<pcre2_real_code_8> code_;
  Shortcut shortcut_ = nullptr;
};

}  // namespace inferometer::tokenizer
