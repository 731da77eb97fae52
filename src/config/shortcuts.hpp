#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "config/flags.hpp"
#include "config/node.hpp"
#include "model/plan/report.hpp"

namespace inferometer::config {

// An everyday flag: a key's alias, or one that `apply_shortcuts` turns into keys.
struct Shortcut {
  std::string_view name;
  std::string_view placeholder;  // Empty for a switch, and in brackets if the value may be left out.
  std::string_view help;         // The first sentence fits on one line of --help.
};

std::span<const Shortcut> shortcuts();

// For the flags that `report` has too. Each throws UsageError.
GoodputLimits parse_goodput(std::string_view list);
RunLabel parse_label(std::string_view pair);
void check_target(std::string_view target);

// Applies those among `flags` to the merged, unchecked tree. They override a file, and throw UsageError
// where they would override another flag. Without a load, it adds that of a short run.
void apply_shortcuts(Node& root, const std::vector<Flag>& flags);

}  // namespace inferometer::config
