#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <string>
#include <thread>

#include "base/caller.hpp"
#include "base/error.hpp"
#include "base/number.hpp"
#include "base/word_list.hpp"
#include "cli/commands.hpp"
#include "cli/python/commands.hpp"

namespace inferometer::cli {
namespace {

// False at the end.
bool receive(int socket, std::string& bytes) {
  std::array<char, 4096> block{};
  const ssize_t count = ::recv(socket, block.data(), block.size(), 0);
  if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
  return count > 0 || (count < 0 && errno == EINTR);
}

Arguments receive_words(int socket) {
  std::string bytes;
  while (!bytes.ends_with(std::string_view{"\0\0", 2})) {
    if (!receive(socket, bytes)) throw UsageError{"only the Python package runs this command"};
  }
  bytes.resize(bytes.size() - 2);
  const std::vector<std::string_view> words = items_of(bytes, '\0');
  return {words.begin(), words.end()};
}

void stop_with_caller(int socket) {
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);  // A process that the caller forked may keep the socket open.
  std::thread{[socket] {
    for (std::string ignored; receive(socket, ignored);) continue;
    // Ctrl-C reaches both of us, and a second signal would cost the reports.
    if (console::stop_signal() == 0) ::kill(::getpid(), SIGTERM);
  }}.detach();
}

}  // namespace

int package_call_command(const Arguments& arguments) {
  const int socket = arguments.size() == 1 ? parse_number<int>(arguments.front()).value_or(-1) : -1;
  Arguments words = receive_words(socket);
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  caller::listen_at(socket);
  stop_with_caller(socket);
  return dispatch(std::move(words));
}

}  // namespace inferometer::cli
