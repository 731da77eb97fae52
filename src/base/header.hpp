#pragma once

#include <string>

namespace inferometer {

struct Header {
  std::string name, value;
};

}  // namespace inferometer
