#pragma once

#include <string>

#include "core/time.hpp"

namespace inferometer {

// `format` is strftime's, and must give under 64 bytes.
std::string utc_text(WallTime time, const char* format);
std::string local_text(WallTime time, const char* format);

}  // namespace inferometer
