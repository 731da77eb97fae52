#pragma once

#include <string>
#include <string_view>

namespace inferometer::enforcer {

// Validators differ on the rare forms of a format, so each has two regexes for whole strings.
struct Format {
  std::string surely;              // Every validator takes these.
  std::string perhaps = "(?s).*";  // None takes any other.
};

// Null for one that is only an annotation.
const Format* find_format(std::string_view name);

}  // namespace inferometer::enforcer
