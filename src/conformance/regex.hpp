#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

struct pcre2_real_code_8;

namespace inferometer::conformance {

// Servers differ on whether \d, \w and \s reach beyond ASCII, so a text that fits either reading matches.
class Regex {
 public:
  enum class Extent : std::uint8_t { anywhere, whole_text };
  enum class Match : std::uint8_t {
    no,
    so_far,  // More text could make it match. Only for `whole_text`.
    gave_up,
    yes
  };

  // Throws an Error with PCRE2's reason.
  Regex(std::string_view source, Extent extent);

  Match match(std::string_view text) const;

 private:
  Match match(const pcre2_real_code_8& code, std::string_view text) const;

  Extent extent_;
  std::shared_ptr<pcre2_real_code_8> ascii_, unicode_;
};

using FormatTest = bool (*)(std::string_view text);

// For a value of JSON Schema's `format`. Null for one that is only an annotation.
FormatTest format_test(std::string_view format);

}  // namespace inferometer::conformance
