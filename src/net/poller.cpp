#include "net/poller.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "net/platform.hpp"

namespace inferometer::net {

bool Poller::watch(int fd, Watcher& watcher, Interest interest) {
  if (fd >= std::ssize(watches_)) watches_.resize(static_cast<std::size_t>(fd) + 1);
  if (!add(fd, interest)) return false;
  watch_of(fd).watcher = &watcher;
  ++watched_;
  return true;
}

void Poller::forget(int fd) {
  if (fd >= std::ssize(watches_) || watch_of(fd).watcher == nullptr) return;
  remove(fd);
  watch_of(fd) = {.generation = watch_of(fd).generation + 1};
  --watched_;
}

Poller::Key Poller::key_of(int fd, Interest interest) {
  return {watch_of(fd).generation, static_cast<std::uint32_t>(fd), static_cast<std::uint32_t>(interest)};
}

std::size_t Poller::receive_now(int fd) {
  if (!watch_of(fd).receives) return 0;
  Watcher& watcher = *watch_of(fd).watcher;
  watcher.warm_up();
  iovec data{.iov_base = buffer_.data(), .iov_len = buffer_.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> extra;
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = extra.data(), .msg_controllen = extra.size()};
  const ssize_t size = ::recvmsg(fd, &message, 0);
  if (size < 0) {
    if (errno != EAGAIN) watcher.on_received({.error = errno});
    return 0;
  }
  const std::string_view bytes{buffer_.data(), static_cast<std::size_t>(size)};
  watcher.on_received({.bytes = bytes, .stamp = stamp_in(message)});
  return bytes.size();
}

std::size_t Poller::room_for_stamp() { return CMSG_SPACE(sizeof(timespec)); }

std::optional<WallTime> Poller::stamp_in(const msghdr& message) {
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_TIMESTAMPNS)
    return std::nullopt;
  timespec stamp{};
  std::memcpy(&stamp, CMSG_DATA(header), sizeof stamp);
  return WallTime{from_timespec(stamp)};
}

}  // namespace inferometer::net
