#pragma once

#include <poll.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/time.hpp"

// All that is specific to Linux, but for the pollers.
namespace inferometer::net {

Duration from_timespec(timespec time);

// Both throw the Error for a system call that an event loop needs; the first only if `fd` is none.
Descriptor for_event_loop(int fd);
[[noreturn]] void fail_event_loop();

// Becomes readable at a deadline, with nanosecond precision, or when another thread asks. Throws Error.
class Alarm {
 public:
  Alarm();

  void set(Instant deadline);
  void ring();  // From any thread, or a signal handler.
  std::array<int, 2> descriptors() const { return {bell_.get(), timer_.get()}; }

 private:
  Descriptor bell_, timer_, timestamp_keeper_;
};

// A sleep that only the alarm's ring, or one of a few sockets, can cut short.
class Sleeper {
 public:
  explicit Sleeper(const Alarm& alarm) : wakers_{{.fd = alarm.descriptors()[0], .events = POLLIN}} {}

  // With neither, the socket wakes it no longer.
  void wake_for(int fd, bool readable, bool writable);
  // Each sleep looks at all such sockets, so with many it costs more than it spares.
  bool is_crowded() const { return wakers_.size() > 64; }
  // Returns the sockets that can be read, until the next call.
  std::span<const int> sleep(Duration longest);

 private:
  std::vector<pollfd> wakers_;       // The first is the alarm.
  std::vector<std::size_t> places_;  // In those, by descriptor; 0 for none.
  std::vector<int> readable_;
};

// Both give non-blocking sockets that stamp what they receive, or none with errno set.
Descriptor open_tcp_socket(int family);
Descriptor accept_tcp_socket(int listener);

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
