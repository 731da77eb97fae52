#pragma once

#include <string_view>

namespace inferometer {

std::string_view version();

}  // namespace inferometer
