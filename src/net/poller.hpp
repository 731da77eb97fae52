#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace inferometer::net {

// One read of a socket. With neither bytes nor an error, the peer has closed it.
struct Received {
  std::string_view bytes;
  int error = 0;
  std::optional<WallTime> stamp;  // When the kernel got the newest of these bytes.
};

class Watcher {
 public:
  virtual ~Watcher() = default;
  // With hundreds of streams, a stream's state has left the CPU's cache since its last token. This comes
  // early enough to fetch it again while other work goes on.
  virtual void warm_up() const {}
  virtual void on_ready() {}  // It may come when nothing is.
  virtual void on_received(const Received& /*received*/) {}
};

enum class Interest : std::uint8_t {
  readable,  // `on_ready` each time that more can be read.
  writable,  // `on_ready` at least once, when more can be written.
  bytes      // `on_received` for all that comes from now on.
};

// Waits for descriptors, reads sockets, and tells their watchers. For one thread.
class Poller {
 public:
  struct Round {
    std::size_t events = 0;
    bool left_some = false;  // More came as fast as it was handled.
  };

  virtual ~Poller() = default;

  // False, with errno set, if the system refuses.
  [[nodiscard]] bool watch(int fd, Watcher& watcher, Interest interest);
  virtual void await(int fd, Interest interest) = 0;  // For one that is watched.
  void forget(int fd);                                // Before it is closed. Its watcher gets no more calls.

  // Together these handle all that came before `fetch`. `between` is called after every few events.
  virtual void fetch(bool may_block) = 0;
  virtual Round dispatch(const std::function<void()>& between) = 0;
  // Reads one socket out of turn, between rounds that left nothing. Returns the size of the read.
  std::size_t receive_now(int fd);

 protected:
  static constexpr std::size_t events_between = 8;
  static constexpr std::size_t most_read_now = std::size_t{64} << 10U;

  struct Watch {
    Watcher* watcher = nullptr;
    std::uint32_t generation = 0;  // Tells it from earlier uses of the descriptor's number.
    bool receives = false, awaits_writable = false;
  };

  // What an event carries to find its watch.
  struct Key {
    std::uint32_t generation;
    std::uint32_t fd : 30;
    std::uint32_t interest : 2;
  };

  virtual bool add(int fd, Interest interest) = 0;
  virtual void remove(int /*fd*/) {}

  Watch& watch_of(int fd) { return watches_[static_cast<std::size_t>(fd)]; }
  Key key_of(int fd, Interest interest);
  // Null once the descriptor is forgotten.
  Watcher* watcher_of(Key key) const {
    const Watch& watch = watches_[key.fd];
    return watch.generation == key.generation ? watch.watcher : nullptr;
  }
  std::size_t watched() const { return watched_; }

  static std::size_t room_for_stamp();
  static std::optional<WallTime> stamp_in(const msghdr& message);

 private:
  std::vector<Watch> watches_;  // By descriptor.
  std::size_t watched_ = 0;
  std::vector<char> buffer_ = std::vector<char>(most_read_now);
};

// Throws Error.
std::unique_ptr<Poller> make_epoll_poller();
// For the calling thread alone. Null before Linux 6.1, and where a container forbids io_uring.
std::unique_ptr<Poller> make_uring_poller();

}  // namespace inferometer::net
