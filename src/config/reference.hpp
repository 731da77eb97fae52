#pragma once

#include <string>
#include <string_view>

#include "config/setting.hpp"

namespace inferometer::config {

// One entry of --help: the flag, then its help wrapped in a column.
std::string help_entry(std::string_view flag, std::string_view help);

// The shortcuts and the aliases, for --help.
std::string everyday_help(const Setting& schema);

// Every key, for --help.
std::string keys_help(const Setting& schema);

// The text of docs/settings.md.
std::string reference_page(const Setting& schema);

}  // namespace inferometer::config
