#pragma once

#include <string>
#include <string_view>

namespace inferometer::json {

struct Mending {
  bool infinity_as_text = false;  // And not as null.
  bool broken_utf8 = false;       // It becomes U+FFFD.
  bool trailing_commas = false;
};

// Respells what Python writes and JSON lacks: NaN and Infinity as null, and half a surrogate pair as U+FFFD.
std::string mended(std::string_view text, Mending more = {});

}  // namespace inferometer::json
