#pragma once

#include <map>
#include <string>

#include "cli/commands.hpp"

namespace inferometer::cli {

struct Completions {
  bool files = false;                        // The shell should offer file names.
  std::map<std::string, std::string> words;  // With a line on each. One that ends in a dot goes on.
};

// `typed` is the command line after the program's name. Its last word, which may be empty, is the one to
// complete; of `--flag=value`, the value.
Completions complete(Arguments typed);

}  // namespace inferometer::cli
