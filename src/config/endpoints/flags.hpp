#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/endpoints/config.hpp"

namespace inferometer::config::endpoints {

// What the words after `benchmark offline`, `online`, `from-config` or `validate-yaml` say.
struct Invocation {
  std::optional<std::string> file;
  std::optional<Mode> mode;
  bool verbose = false;
  Node keys{.kind = Node::Kind::map};
};

// Throws Error for a word that is no flag. Values are checked later, with the file's.
Invocation read_flags(std::span<const std::string> words, Findings& findings);

struct FlagHelp {
  std::vector<std::string> names;
  std::string placeholder, help;  // The placeholder of a switch is empty.
};

std::vector<FlagHelp> flags_help();

}  // namespace inferometer::config::endpoints
