#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace inferometer {

// Unlike a pipe it can seek, which writing an MP4 index needs, and neither side ever waits for the other.
class MemoryFile {
 public:
  MemoryFile();

  int descriptor() const { return file_.get(); }
  std::string path() const;
  std::string read() const;

 private:
  Descriptor file_;
};

// Starts a helper program without a shell, with `descriptors` as its 0, 1 and so on. Returns 0, or an errno.
int start_program(std::vector<std::string> command, std::initializer_list<int> descriptors, pid_t& child);
// As waitpid gives it, or -1.
int exit_status_of(pid_t child);

struct ProgramResult {
  std::string not_started;  // Why, such as "is not on the PATH". Empty if it ran.
  bool succeeded = false;
  std::string output;
  std::string messages;  // The start of its standard error, on one line.
};

// Runs a helper program to its end.
ProgramResult run_program(std::vector<std::string> command, const MemoryFile& input);

}  // namespace inferometer
