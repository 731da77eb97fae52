#pragma once

#include <string>

namespace inferometer {

// For the data types that read their prompts from files.
struct DatasetPlan {
  std::string path;
};

}  // namespace inferometer
