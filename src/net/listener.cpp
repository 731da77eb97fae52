#include "net/listener.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <cerrno>
#include <utility>

#include "base/error.hpp"

namespace inferometer::net {

Listener::Listener(EventLoop& loop, const Address& address, std::function<void(Descriptor)> on_accept)
    : loop_{loop},
      socket_{open_tcp_socket(address.storage.ss_family)},
      on_accept_{std::move(on_accept)},
      retry_{loop.timers(), [this] { accept_waiting(); }} {
  const int on = 1;
  constexpr int backlog = 65535;  // The kernel lowers it to its own limit.
  if (!socket_ || ::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(socket_.get(), address.get(), address.size) != 0 || ::listen(socket_.get(), backlog) != 0 ||
      ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address_.storage), &address_.size) != 0 ||
      !loop.poller().watch(socket_.get(), *this, Interest::readable)) {
    const int error = errno;
    throw Error{fmt::format("cannot listen on {}: {}", address.text(), describe_errno(error)),
                error == EADDRNOTAVAIL ? "choose an address of this machine" : "choose another port"};
  }
}

void Listener::accept_waiting() {
  while (true) {
    Descriptor accepted = accept_tcp_socket(socket_.get());
    if (accepted) {
      on_accept_(std::move(accepted));
    } else if (errno != ECONNABORTED) {
      // Out of descriptors, most likely. No new event will come for the connections already waiting.
      if (errno != EAGAIN) retry_.set(now() + 50ms);
      return;
    }
  }
}

}  // namespace inferometer::net
