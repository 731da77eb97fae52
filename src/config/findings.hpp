#pragma once

#include <string>
#include <vector>

#include "config/node.hpp"
#include "core/error.hpp"

namespace inferometer::config {

// Everything there is to say about a config, so that one attempt shows all of its faults.
struct Findings {
  std::vector<Diagnostic> errors, warnings;
  std::vector<std::string> notes;
  bool bad_flag_value = false;

  // Each message starts with the node's path, and `problem` continues that sentence.
  void refuse(const Node& node, std::string_view problem, std::string hint = {});
  void warn(const Node& node, std::string_view problem, std::string hint = {});
  // Warns that the node has no effect and clears it, which keeps it out of the saved config.
  void drop(Node& node, std::string_view reason);

  // Throws the errors, if there are any.
  void raise() const;
};

// A mistyped key for a message. What follows a colon or a space may be a secret, and is left out.
std::string shown_key(std::string_view key);

}  // namespace inferometer::config
