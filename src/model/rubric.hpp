#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/names.hpp"

namespace inferometer {

// A `coding` reply is graded by the shell programs that it calls, and a `workflow` one by the intent it
// names.
enum class Domain : std::uint8_t { coding, workflow };
constexpr auto names_of(Domain /*tag*/) { return name_list("coding", "workflow"); }

struct Rubric {
  Domain domain = Domain::coding;
  std::vector<std::string> expected;  // Empty if the recording has nothing to grade this turn by.
  std::uint32_t later_graded = 0;     // Turns that are lost with this one, if it fails.
};

}  // namespace inferometer
