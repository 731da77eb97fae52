#pragma once

#include <string>
#include <vector>

#include "config/findings.hpp"
#include "config/node.hpp"
#include "config/setting.hpp"

namespace inferometer::config {

// A flag as it was given: its full name, with the dashes, and its value.
struct Flag {
  std::string name, value;
};

// A flag that sets one key.
struct KeyFlag {
  std::string name, path;
  const Setting* setting;
};

// "--dotted.key" for each key outside a list, and each key's alias.
std::vector<KeyFlag> key_flags(const Setting& schema);

// Merges in those of `flags` that set a key. Throws UsageError if a flag and its alias disagree.
void apply_key_flags(Node& root, const std::vector<Flag>& flags, const Setting& schema, Findings& findings);

// Sets a key within a list or a map, such as --load.stages[0].rate. Throws UsageError if the list is shorter.
void apply_inner_key(Node& root, const Flag& key, Findings& findings);

[[noreturn]] void throw_conflict(std::string_view flag, std::string_view other,
                                 std::string hint = "give one of them");

}  // namespace inferometer::config
