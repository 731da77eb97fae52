#include "base/program.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer {

MemoryFile::MemoryFile() : file_{memfd_create("inferometer", MFD_CLOEXEC)} {
  if (!file_) throw Error{"cannot make a file in memory: " + describe_errno(errno)};
}

std::string MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

std::string MemoryFile::read() const { return read_file(path(), std::numeric_limits<int>::max()); }

int start_program(std::vector<std::string> command, std::initializer_list<int> descriptors, pid_t& child) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int descriptor : descriptors) posix_spawn_file_actions_adddup2(&actions, descriptor, target++);
  // A child that held the run's sockets would keep their connections open.
  posix_spawn_file_actions_addclosefrom_np(&actions, target);
  // In its own process group, Ctrl-C stops the run without failing the child.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&child, arguments.front(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

int exit_status_of(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return -1;
  }
  return status;
}

ProgramResult run_program(std::vector<std::string> command, const MemoryFile& input) {
  const MemoryFile output;
  const MemoryFile messages;
  pid_t child = 0;
  const int error = start_program(std::move(command),
                                  {input.descriptor(), output.descriptor(), messages.descriptor()}, child);
  ProgramResult result;
  if (error != 0) {
    result.not_started =
        error == ENOENT ? "is not on the PATH" : "cannot be started: " + describe_errno(error);
    return result;
  }
  result.succeeded = exit_status_of(child) == 0;
  result.output = output.read();
  result.messages = printable(excerpt(trim(messages.read()), 300));
  return result;
}

}  // namespace inferometer
