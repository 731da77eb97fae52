#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/setting.hpp"

namespace inferometer::config {

// Flags, each with its placeholder if it has one, and their help.
using HelpEntries = std::vector<std::pair<std::string, std::string>>;

// The keys of the config itself, or of the shared block that `shape` names.
struct KeyGroup {
  std::string_view shape;
  HelpEntries entries;
};

HelpEntries everyday_flags(const Setting& schema);
std::vector<KeyGroup> key_groups(const Setting& schema);

// Without its Markdown.
std::string plain_help(std::string_view help);

// One entry of --help: the flag, then its help wrapped in a column.
std::string help_entry(std::string_view flag, std::string_view help);

// The shortcuts and the aliases, for --help.
std::string everyday_help(const Setting& schema);

// Every key, for --help.
std::string keys_help(const Setting& schema);

// The text of docs/settings.md.
std::string reference_page(const Setting& schema);

}  // namespace inferometer::config
