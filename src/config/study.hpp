#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.hpp"

// The section `study`, and how a varied value reaches a config.
namespace inferometer::config {

// A key as the user wrote it, such as "input-len" or "load.stages[0].rate", and the values that it takes.
struct Varied {
  std::string key;
  std::vector<std::string> values;
  Origin origin;
};

struct StudyCase {
  std::string name;
  std::vector<Varied> settings;  // One value each.
  std::vector<std::string> command;
};

struct Study {
  std::vector<Varied> grid;
  std::vector<StudyCase> cases;
  std::vector<std::string> command;
  std::size_t repeat = 1;
  bool searches = false;
  std::optional<double> min, max, resolution;  // Of the search.
};

// Absent if the sources have none. Throws Error.
std::optional<Study> read_study(const Sources& sources);

// From "concurrency=1,4,16", or "goodput=[...]" with a list in YAML or JSON. Throws Error.
Varied parse_varied(std::string_view text);

struct VariedKey {
  std::string flag;  // With its dashes.
  std::string path;  // The key that it sets. Empty for an everyday flag that sets several.
  bool is_switch = false;
  bool is_inner = false;  // It lies inside a list or a map, where no flag reaches.
  bool may_hold_secrets = false;

  void set(Sources& sources, const std::string& value) const;
};

// Absent if it is neither a flag nor a key.
std::optional<VariedKey> find_varied_key(std::string_view key);
std::optional<std::string> nearest_varied_key(std::string_view key);

}  // namespace inferometer::config
