#pragma once

#include <functional>

#include "base/file.hpp"
#include "net/address.hpp"
#include "net/event_loop.hpp"

namespace inferometer::net {

class Listener final : private Watcher {
 public:
  // Port 0 takes any free port. Throws Error.
  Listener(EventLoop& loop, const Address& address, std::function<void(Descriptor)> on_accept);
  ~Listener() override { loop_.poller().forget(socket_.get()); }

  const Address& address() const { return address_; }

 private:
  void on_ready() override { accept_waiting(); }
  void accept_waiting();

  EventLoop& loop_;
  Descriptor socket_;
  Address address_;
  std::function<void(Descriptor)> on_accept_;
  Timer retry_;
};

}  // namespace inferometer::net
