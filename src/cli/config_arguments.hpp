#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "model/plan.hpp"

namespace inferometer::cli {

// A flag of one command that is no setting, such as `--limit N`.
struct CommandFlag {
  std::string name, placeholder, help;
  std::function<void(const std::string&)> set;  // Refuses a value by throwing an Error.
};

// What a command adds to the flags and the config file that all of them take.
struct CommandExtras {
  std::string description;  // For --help.
  std::string base_yaml;    // Settings that the file and the flags override.
  std::vector<CommandFlag> flags;
  std::function<bool()> needs_config;  // Asked once the flags are read. Unset, it always does.
};

struct RunConfig {
  Plan plan;
  bool strict = true;  // An invalid run sets the exit code.
  // The text of config.yaml, given the plan with the server's model filled in.
  std::function<std::string(const Plan& resolved)> saved_yaml;
  bool has_seed = false;  // If not, the plan's is from the clock.
  // The same config with this in place of a seed from the clock, from which other seeds follow.
  std::function<RunConfig(Seed)> with_seed;
};

// Reads the flags and the config file, applies --log-level and logs warnings. Absent if it only printed
// the help, or needs no config. Throws UsageError for a wrong flag, and Error for a wrong config.
std::optional<RunConfig> load_run_config(const std::string& command, const Arguments& arguments,
                                         const CommandExtras& extras = {});

}  // namespace inferometer::cli
