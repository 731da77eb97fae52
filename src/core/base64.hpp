#pragma once

#include <string>
#include <string_view>

namespace inferometer {

// The standard alphabet, with padding.
std::string base64(std::string_view bytes);

}  // namespace inferometer
