#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "base/file.hpp"
#include "base/time.hpp"

// All that is specific to Linux.
namespace inferometer::net {

struct Readiness {
  void* tag;
  bool readable, writable;
  bool hung_up;  // The peer closed or the socket failed; bytes may still be unread.
};

// Edge-triggered readiness, a deadline with nanosecond precision, and a wake-up from other threads.
class Poller {
 public:
  static constexpr std::size_t max_batch = 4096;

  Poller();

  // Closing `fd` ends the watch. False, with errno set, if the system refuses.
  [[nodiscard]] bool watch(int fd, void* tag);
  // Reports `fd` once more if it is still ready.
  void watch_again(int fd, void* tag);
  void set_deadline(Instant deadline);
  void wake();  // From any thread, or a signal handler.

  // Blocks until a descriptor is ready, the deadline passes or `wake` is called. Returns what it filled.
  std::span<Readiness> wait(std::span<Readiness> into);

 private:
  Descriptor epoll_, timer_, wake_, timestamp_keeper_;
};

// Both give non-blocking sockets that stamp what they receive, or none with errno set.
Descriptor open_tcp_socket(int family);
Descriptor accept_tcp_socket(int listener);

struct Received {
  ssize_t size;                   // As recv returns it.
  std::optional<WallTime> stamp;  // When the kernel got the newest of these bytes.
};
Received receive(int socket, std::span<char> into);

// Asks that the calling thread run as soon as it wakes, or that it give way to those that asked so.
void prefer_low_latency();
void prefer_giving_way();

Duration thread_cpu_time();

// By the affinity mask and the container's quota; at least 1.
int available_cpus();
// The tightest CPU quota from the control group `group` up to `root`, in CPUs.
std::optional<double> cpu_quota(const std::filesystem::path& root, std::filesystem::path group);

// The tightest limit of the process's control groups, in bytes.
std::optional<double> memory_quota();

// Raises the limit on open files as far as allowed, and makes room for them. From then on, new sockets leave
// a few descriptors free, so that reports can always be written. Returns how many sockets there can be.
std::int64_t allow_many_descriptors();

}  // namespace inferometer::net
