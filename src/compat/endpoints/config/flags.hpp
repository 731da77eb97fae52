#pragma once

#include <optional>
#include <string>

#include "compat/endpoints/config/config.hpp"
#include "flags/usage.hpp"

namespace inferometer::compat::endpoints {

// What the words after `benchmark offline`, `online`, `from-config` or `validate-yaml` say.
struct Invocation {
  std::optional<std::string> file;
  std::optional<Mode> mode;
  bool accuracy_only = false, verbose = false;
  Node keys{.kind = Node::Kind::map};
};

// Throws Error for a word that is no flag. Values are checked later, with the file's.
Invocation read_flags(const flags::Arguments& words, Findings& findings);

flags::Usage flags_usage();

}  // namespace inferometer::compat::endpoints
