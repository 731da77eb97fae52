#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.hpp"

namespace inferometer::cli {

// A flag, or a positional argument.
struct FlagUsage {
  std::vector<std::string> names;
  // Empty for a switch. "a|b" lists the choices, and "..." at the end means several values.
  std::string placeholder;
  std::string help;
  bool is_required = false;
};

// What a command's --help says, as data for the man page and for completion.
struct Usage {
  std::string description;
  std::vector<FlagUsage> arguments, flags;
  std::vector<FlagUsage> config_flags;  // Those of every command that takes a config, apart from its keys.
};

// A flag parser answers --help with this. It prints `text`, unless `usage_of` was the one that asked.
void show_help(Usage usage, std::string_view text);

std::vector<std::string> subcommands_of(const Command& command);

// Asks the command for its --help, so that nothing is listed twice.
Usage usage_of(const Command& command, const std::string& subcommand = "");

std::vector<std::string> split_at(char separator, std::string_view text);

}  // namespace inferometer::cli
