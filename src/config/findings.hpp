#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "config/node.hpp"

namespace inferometer::config {

// Everything there is to say about a config, so that one attempt shows all of its faults.
struct Findings {
  std::vector<Diagnostic> errors, warnings;
  std::vector<std::string> notes;
  bool bad_flag_value = false;
  bool refuses_unused = false;  // A key that has no effect is an error, and not a warning.
  std::string saved_config;     // The name of the source that a run saved, if there is one.

  // Each message starts with the node's path, and `problem` continues that sentence.
  void refuse(const Node& node, std::string_view problem, std::string hint = {});
  void warn(const Node& node, std::string_view problem, std::string hint = {});
  // For a key that has no effect.
  void unused(const Node& node, std::string_view problem, std::string hint = {});
  // The same for one that a run may have saved all the same, and that must not stop it from being repeated.
  void unused_unless_saved(const Node& node, std::string_view problem, std::string hint = {});
  // Reports the node as unused and clears it, which keeps it out of the saved config.
  void drop(Node& node, std::string_view reason, std::string hint = {});

  // Throws the errors, if there are any.
  void raise() const;
};

// A mistyped key for a message. What follows a colon or a space may be a secret, and is left out.
std::string shown_key(std::string_view key);

}  // namespace inferometer::config
