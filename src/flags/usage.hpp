#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::flags {

// What follows the command's name.
using Arguments = std::vector<std::string>;

struct Command {
  std::string_view name, summary;  // One without a summary is left out of the help.
  int (*run)(const Arguments&);    // Returns the exit code, or throws an Error.
  std::string_view subcommands;    // With spaces between them, for completion and the man page.
};

// A flag, or a positional argument, whose name has no dashes.
struct FlagUsage {
  std::vector<std::string> names;
  // Empty for a switch. "a|b" lists the choices, and "..." at the end means several values.
  std::string placeholder;
  std::string help;  // Empty for a flag that is left out of the help.
  bool is_required = false;

  bool takes_several() const { return placeholder.ends_with("..."); }
};

// What a command's --help says, as data for the man page and for completion.
struct Usage {
  std::string description;
  std::vector<FlagUsage> arguments, flags;
  std::vector<FlagUsage> config_flags;  // Those of every command that takes a config, apart from its keys.
};

bool asks_for_help(const Arguments& arguments);
std::string help_entries(std::span<const FlagUsage> flags);
std::string first_sentence(std::string_view help);  // As plain text, without its full stop.

// Prints `text`, unless `usage_of` was the one that asked.
void show_help(Usage usage, std::string_view text);

// Asks the command for its --help, so that nothing is listed twice.
Usage usage_of(const Command& command, std::string_view subcommand = {});

}  // namespace inferometer::flags
