#pragma once

#include <optional>
#include <span>
#include <string>

#include "cli/commands.hpp"
#include "config/config.hpp"
#include "config/shortcuts.hpp"
#include "run/shard_run.hpp"

namespace inferometer::cli {

// The command line of a command that takes a config: its own flags, which the caller adds, and then a file
// and a flag for each key.
class ConfigOptions : public Options {
 public:
  // The file and the flags override `base_yaml`.
  ConfigOptions(const std::string& command, const std::string& description,
                const std::string& base_yaml = {});

  void add_shard(std::optional<Shard>& shard);
  void add_fleet_flags();
  void add_routing_flags();  // Those of them that `size` does not choose.

  // Applies --log-level. False if it only printed the help. Throws UsageError.
  [[nodiscard]] bool read(const Arguments& arguments);
  // Between the two: whether a config's flag that starts with `prefix` was given, and one to take as given.
  bool sets(std::string_view prefix) const;
  void imply(const std::string& flag, const std::string& value) { sources_.flags.push_back({flag, value}); }
  // With the file read. Throws Error.
  const config::Sources& sources();
  // After `read`: in place of the usual --duration, for a load that nothing else gives a length.
  void default_duration(Text time);
  // Logs its warnings. Throws Error.
  run::SharedConfig load();
  Plan load_predicted();  // The same, for a command that needs a profile.

 private:
  void add_short_form(Text name, Text placeholder, Text key, Text help);
  void add_general_flags();
  void add_everyday_flag(const config::Shortcut& shortcut, std::span<const config::KeyFlag> keys);
  void show_help(std::size_t own_flags, bool in_full) const;

  std::string name_;
  std::optional<std::string> file_;
  bool is_read_ = false;
  config::Sources sources_{.refuse_unknown_keys = true};
};

}  // namespace inferometer::cli
