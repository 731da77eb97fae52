#include "base/version.hpp"

namespace inferometer {

std::string_view version() { return INFEROMETER_VERSION; }

}  // namespace inferometer
