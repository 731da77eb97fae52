#include <liburing.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <bit>
#include <cerrno>
#include <new>
#include <span>
#include <utility>

#include "net/poller.hpp"

namespace inferometer::net {
namespace {

// Each socket has one standing request to receive. The kernel carries those out only when this thread asks,
// many in one system call, into buffers that all sockets share.
class UringPoller final : public Poller {
 public:
  UringPoller() = default;
  UringPoller(const UringPoller&) = delete;
  UringPoller& operator=(const UringPoller&) = delete;
  ~UringPoller() override {
    if (is_open_) io_uring_queue_exit(&ring_);
  }

  [[nodiscard]] bool open() {
    io_uring_params wishes{
        .cq_entries = 1024,
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_CQSIZE};
    is_open_ = io_uring_queue_init_params(64, &ring_, &wishes) == 0;
    io_uring_buf_reg buffers{.ring_addr = reinterpret_cast<std::uintptr_t>(free_buffers()),
                             .ring_entries = buffer_count};
    if (!is_open_ || io_uring_register_buf_ring(&ring_, &buffers, 0) != 0) return false;
    for (std::uint16_t id = 0; id < buffer_count; ++id) give_back(id);
    return true;
  }

  void await(int fd, Interest interest) override {
    if (interest == Interest::writable && std::exchange(watch_of(fd).awaits_writable, true)) return;
    io_uring_sqe* request = next_request();
    if (interest == Interest::bytes) {
      watch_of(fd).receives = true;
      io_uring_prep_recvmsg_multishot(request, fd, &layout_, 0);
      request->flags |= IOSQE_BUFFER_SELECT;
    } else if (interest == Interest::readable) {
      io_uring_prep_poll_multishot(request, fd, POLLIN);
    } else {
      io_uring_prep_poll_add(request, fd, POLLOUT);
    }
    request->user_data = std::bit_cast<std::uint64_t>(key_of(fd, interest));
  }

  void fetch(bool may_block) override {
    if (may_block) {
      io_uring_submit_and_wait(&ring_, 1);
    } else {
      io_uring_submit_and_get_events(&ring_);
    }
  }

  // A call carries out only some twenty of the receives that wait, oldest first.
  Round dispatch(const std::function<void()>& between) override {
    Round round;
    for (std::size_t calls = 2 + watched() / 16; calls > 0; --calls) {
      if (io_uring_cq_ready(&ring_) == 0) return round;
      handle_fetched(round, between);
      between();
      fetch(false);
    }
    round.left_some = io_uring_cq_ready(&ring_) > 0;
    return round;
  }

 protected:
  bool add(int fd, Interest interest) override {
    await(fd, interest);
    return true;
  }

  // A standing request keeps its socket open. It goes at once, before the number can be another socket's.
  void remove(int fd) override {
    if (watch_of(fd).awaits_writable) cancel(fd, Interest::writable);
    cancel(fd, watch_of(fd).receives ? Interest::bytes : Interest::readable);
    io_uring_submit(&ring_);
  }

 private:
  static constexpr std::uint16_t buffer_count = 128;
  // Not a power of two, or the starts of all buffers would compete for the same few lines of the CPU's cache.
  static constexpr std::size_t buffer_bytes = (std::size_t{8} << 10U) + 320;
  static constexpr std::uint64_t no_key = ~std::uint64_t{0};

  struct alignas(4096) Buffers {
    std::array<io_uring_buf, buffer_count> free{};
    alignas(64) std::array<std::array<char, buffer_bytes>, buffer_count> bytes;
  };

  io_uring_buf_ring* free_buffers() { return reinterpret_cast<io_uring_buf_ring*>(buffers_->free.data()); }

  void give_back(std::uint16_t id) {
    io_uring_buf_ring_add(free_buffers(), buffers_->bytes[id].data(), buffer_bytes, id, buffer_count - 1, 0);
    io_uring_buf_ring_advance(free_buffers(), 1);
  }

  io_uring_sqe* next_request() {
    if (io_uring_sq_space_left(&ring_) == 0) io_uring_submit(&ring_);
    io_uring_sqe* request = io_uring_get_sqe(&ring_);
    if (request == nullptr) throw std::bad_alloc{};
    request->buf_group = 0;
    return request;
  }

  void cancel(int fd, Interest interest) {
    io_uring_sqe* request = next_request();
    io_uring_prep_cancel64(request, std::bit_cast<std::uint64_t>(key_of(fd, interest)), 0);
    request->user_data = no_key;
  }

  Watcher* watcher_for(const io_uring_cqe& result) const {
    return result.user_data == no_key ? nullptr : watcher_of(std::bit_cast<Key>(result.user_data));
  }

  void handle_fetched(Round& round, const std::function<void()>& between) {
    std::array<io_uring_cqe*, 32> batch;
    for (unsigned left = io_uring_cq_ready(&ring_); left > 0;) {
      const unsigned count = io_uring_peek_batch_cqe(&ring_, batch.data(), batch.size());
      const std::span<io_uring_cqe*> results = std::span{batch}.first(count);
      for (const io_uring_cqe* result : results) {
        if (const Watcher* watcher = watcher_for(*result)) watcher->warm_up();
      }
      for (const io_uring_cqe* result : results) {
        handle(*result);
        if (++round.events % events_between == 0) between();
      }
      io_uring_cq_advance(&ring_, count);
      left -= std::min(left, count);
    }
  }

  void handle(const io_uring_cqe& result) {
    const auto key = std::bit_cast<Key>(result.user_data);
    const auto interest = static_cast<Interest>(key.interest);
    const auto buffer = static_cast<std::uint16_t>(result.flags >> IORING_CQE_BUFFER_SHIFT);
    if (Watcher* watcher = watcher_for(result)) {
      if (interest == Interest::writable) watch_of(key.fd).awaits_writable = false;
      if (interest != Interest::bytes) {
        watcher->on_ready();
      } else if (result.res != -ENOBUFS) {
        watcher->on_received(result.res > 0 ? received_in(buffer) : Received{.error = -result.res});
      }
    }
    if ((result.flags & IORING_CQE_F_BUFFER) != 0) give_back(buffer);
    // The kernel ends a standing request when it lacks a buffer, or room for the result.
    const bool has_ended = (result.flags & IORING_CQE_F_MORE) == 0 && interest != Interest::writable;
    if (has_ended && watcher_for(result) != nullptr) await(key.fd, interest);
  }

  Received received_in(std::uint16_t buffer) {
    auto* head = reinterpret_cast<io_uring_recvmsg_out*>(buffers_->bytes[buffer].data());
    return {.bytes = {static_cast<const char*>(io_uring_recvmsg_payload(head, &layout_)), head->payloadlen},
            .stamp = stamp_in({.msg_control = head + 1, .msg_controllen = head->controllen})};
  }

  std::unique_ptr<Buffers> buffers_ = std::make_unique_for_overwrite<Buffers>();
  msghdr layout_{.msg_controllen = room_for_stamp()};
  io_uring ring_{};
  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<Poller> make_uring_poller() {
  auto poller = std::make_unique<UringPoller>();
  if (!poller->open()) return nullptr;
  return poller;
}

}  // namespace inferometer::net
