#pragma once

#include <string>

namespace inferometer {

// For `synthetic` and `shared_prefix` data.
struct GeneratedPlan {
  std::string corpus_path;  // Empty: the bundled text.
};

}  // namespace inferometer
