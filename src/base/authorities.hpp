#pragma once

#include <optional>
#include <string>

namespace inferometer {

// The wheel carries Debian's OpenSSL and libcurl, which look for trusted certificates where Debian keeps
// them. If `built_in` is missing, this gives the file that this system keeps them in, or "" if it has none.
std::optional<std::string> authorities_in_place_of(const char* built_in);

}  // namespace inferometer
