#pragma once

#include <string>

#include "base/time.hpp"

namespace inferometer {

// `format` is strftime's. A text of over 1,023 bytes comes back empty.
std::string utc_text(WallTime time, const char* format);
std::string local_text(WallTime time, const char* format);

}  // namespace inferometer
