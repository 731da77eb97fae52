#pragma once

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

struct ProgramResult {
  std::string not_started;  // Why, such as "is not on the PATH". Empty if it ran.
  bool succeeded = false;
  std::string output;
  std::string messages;  // The start of its standard error, on one line.
};

// Runs a helper program to its end, without a shell.
ProgramResult run_program(std::vector<std::string> command, const MemoryFile& input);

}  // namespace inferometer
