#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "base/file.hpp"
#include "net/platform.hpp"
#include "net/poller.hpp"

namespace inferometer::net {
namespace {

// Edge-triggered, so that a socket is registered once for all its life.
class EpollPoller final : public Poller {
 public:
  void await(int fd, Interest interest) override {
    if (interest == Interest::bytes) watch_of(fd).receives = true;
  }

  void fetch(bool may_block) override {
    const int count = ::epoll_wait(epoll_.get(), events_.data(), max_batch, may_block ? -1 : 0);
    fetched_ = static_cast<std::size_t>(std::max(count, 0));
  }

  Round dispatch(const std::function<void()>& between) override {
    round_ = {.left_some = fetched_ == max_batch};
    for (const epoll_event& event : std::span{events_}.first(fetched_)) {
      handle(std::bit_cast<Key>(std::uint64_t{event.data.u64}), event.events);
      if (++round_.events % events_between == 0) between();
    }
    return round_;
  }

 protected:
  bool add(int fd, Interest interest) override { return control(EPOLL_CTL_ADD, fd, interest); }

 private:
  static constexpr int max_batch = 4096;

  bool control(int operation, int fd, Interest interest) {
    const std::uint32_t wanted = interest == Interest::readable ? EPOLLIN : EPOLLIN | EPOLLOUT | EPOLLRDHUP;
    epoll_event event{.events = wanted | EPOLLET,
                      .data = {.u64 = std::bit_cast<std::uint64_t>(key_of(fd, interest))}};
    return ::epoll_ctl(epoll_.get(), operation, fd, &event) == 0;
  }

  // One read for each event, so that a fast stream cannot starve the others.
  void handle(Key key, std::uint32_t events) {
    const auto fd = static_cast<int>(key.fd);
    const bool hung_up = (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    if (watcher_of(key) != nullptr && !watch_of(fd).receives) watcher_of(key)->on_ready();
    if (watcher_of(key) == nullptr || !watch_of(fd).receives) return;
    const std::size_t size = hung_up || (events & EPOLLIN) != 0 ? receive_now(fd) : 0;
    if (watcher_of(key) == nullptr) return;
    if (size == most_read_now || (size > 0 && hung_up)) {
      control(EPOLL_CTL_MOD, fd, Interest::bytes);  // Reports it once more.
      round_.left_some = true;
    }
    if ((events & EPOLLOUT) != 0) watcher_of(key)->on_ready();
  }

  Descriptor epoll_ = for_event_loop(::epoll_create1(EPOLL_CLOEXEC));
  std::array<epoll_event, max_batch> events_{};
  std::size_t fetched_ = 0;
  Round round_;
};

}  // namespace

std::unique_ptr<Poller> make_epoll_poller() { return std::make_unique<EpollPoller>(); }

}  // namespace inferometer::net
