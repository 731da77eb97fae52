#include "base/caller.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <string>

namespace inferometer::caller {
namespace {

std::atomic<int> listener = -1;
std::mutex telling;

}  // namespace

void listen_at(int socket) { listener = socket; }

bool is_listening() { return listener >= 0; }

void tell(std::string_view kind, std::string_view text) {
  if (!is_listening()) return;
  const std::string message = fmt::format("{} {}", kind, text) + '\0';
  const std::scoped_lock lock{telling};
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = ::send(listener, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

void tell_unless_busy(std::string_view kind, std::string_view text) {
  if (pollfd room{listener, POLLOUT, 0}; ::poll(&room, 1, 0) > 0) tell(kind, text);
}

}  // namespace inferometer::caller
