#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "config/flags.hpp"
#include "config/node.hpp"

namespace inferometer::config {

// An everyday flag that stands for several keys.
struct Shortcut {
  std::string_view name, placeholder, help;
};

std::span<const Shortcut> shortcuts();

// Applies those among `flags` to the merged, unchecked tree. They override a file, and throw UsageError
// where they would override another flag. Without a load, it adds that of a short run.
void apply_shortcuts(Node& root, const std::vector<Flag>& flags);

}  // namespace inferometer::config
