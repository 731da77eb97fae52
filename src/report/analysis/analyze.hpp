#pragma once

#include <optional>
#include <string>
#include <vector>

namespace inferometer::report {

// Draws PNG charts beside each folder's stage reports, and those of all together in `unified`. Prints each
// file's path. A folder with no usable report does not stop the others; its Error is thrown at the end.
void analyze(const std::vector<std::string>& folders, const std::optional<std::string>& unified);

}  // namespace inferometer::report
