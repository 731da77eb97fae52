#include "net/platform.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <ctime>
#include <fstream>
#include <limits>
#include <string>

#include "base/error.hpp"

namespace inferometer::net {
namespace {

std::atomic<int> descriptor_ceiling = std::numeric_limits<int>::max();

timespec to_timespec(Duration time) {
  return {.tv_sec = time.count() / 1'000'000'000, .tv_nsec = time.count() % 1'000'000'000};
}

// A sandbox may lack either option; reads then fall back to their own time.
Descriptor tuned(Descriptor socket) {
  const int on = 1;
  if (socket) {
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(socket.get(), SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
  }
  return socket;
}

// `connect` tries all even ports before any odd one, so past 14,000 connections each call scans for
// milliseconds. From Linux 6.8 it takes them in turn if the socket names a range, which the system's narrows.
void use_every_port(int socket) {
  constexpr int local_port_range = 51;  // IP_LOCAL_PORT_RANGE, which this C library does not declare.
  constexpr std::uint32_t widest = 65535U << 16U | 1U;
  ::setsockopt(socket, IPPROTO_IP, local_port_range, &widest, sizeof widest);
}

// The kernel's sched_attr, which this C library does not declare.
struct SchedulingAttributes {
  std::uint32_t size = sizeof(SchedulingAttributes);
  std::uint32_t policy = 0;
  std::uint64_t flags = 0;
  std::int32_t nice = 0;
  std::uint32_t priority = 0;
  std::uint64_t runtime = 0, deadline = 0, period = 0;
};

// Best effort, and only among the ordinary policies: a user's `chrt` stays in force.
void set_scheduling(std::uint32_t policy, Duration slice) {
  const int current = ::sched_getscheduler(0);
  if (current != SCHED_OTHER && current != SCHED_BATCH) return;
  SchedulingAttributes attributes{.policy = policy,
                                  .nice = ::getpriority(PRIO_PROCESS, 0),
                                  .runtime = static_cast<std::uint64_t>(slice.count())};
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

std::optional<double> quota_in(const std::filesystem::path& folder) {
  double quota = 0;
  double period = 0;
  // Version 2 writes "max" for no quota, and version 1 writes -1.
  if (!(std::ifstream{folder / "cpu.max"} >> quota >> period)) {
    std::ifstream{folder / "cpu.cfs_quota_us"} >> quota;
    std::ifstream{folder / "cpu.cfs_period_us"} >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

std::optional<double> memory_in(const std::filesystem::path& group) {
  double bytes = 0;
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (std::ifstream{group / name} >> bytes) return bytes;
  }
  return std::nullopt;
}

using ReadQuota = std::optional<double> (*)(const std::filesystem::path& group);

void tighten(std::optional<double>& tightest, std::optional<double> quota) {
  if (quota && (!tightest || *quota < *tightest)) tightest = quota;
}

std::optional<double> tightest_quota(const std::filesystem::path& root, std::filesystem::path group,
                                     ReadQuota read) {
  std::optional<double> tightest;
  for (group = group.relative_path();; group = group.parent_path()) {
    tighten(tightest, read(root / group));
    if (group.empty()) return tightest;
  }
}

std::optional<double> own_quota(ReadQuota read) {
  // Each line is "id:controllers:path", and version 2 lists no controllers.
  std::ifstream groups{"/proc/self/cgroup"};
  std::string id;
  std::string controllers;
  std::string path;
  std::optional<double> tightest;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path))
    tighten(tightest, tightest_quota("/sys/fs/cgroup/" + controllers, path, read));
  return tightest;
}

}  // namespace

Duration from_timespec(timespec time) { return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec}; }

Descriptor for_event_loop(int fd) {
  if (fd < 0) fail_event_loop();
  return Descriptor{fd};
}

void fail_event_loop() {
  throw Error{"cannot create an event loop: " + describe_errno(errno),
              "raise the limit on open files (ulimit -n), or use fewer threads"};
}

Alarm::Alarm()
    : bell_{for_event_loop(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC))},
      timer_{for_event_loop(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC))},
      // The kernel starts stamping packets a moment after the first socket asks, and stops after the last.
      timestamp_keeper_{open_tcp_socket(AF_INET)} {}

void Alarm::set(Instant deadline) {
  const itimerspec when{.it_value = to_timespec(deadline.time_since_epoch())};
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

void Alarm::ring() { ::eventfd_write(bell_.get(), 1); }

void Sleeper::wake_for(int fd, bool readable, bool writable) {
  const auto events = static_cast<short>((readable ? POLLIN : 0) | (writable ? POLLOUT : 0));
  if (fd >= std::ssize(places_)) places_.resize(static_cast<std::size_t>(fd) + 1);
  std::size_t& place = places_[static_cast<std::size_t>(fd)];
  if (events != 0) {
    if (place == 0) place = wakers_.size();
    wakers_.resize(std::max(wakers_.size(), place + 1));
    wakers_[place] = {.fd = fd, .events = events};
  } else if (place != 0) {
    wakers_[place] = wakers_.back();
    places_[static_cast<std::size_t>(wakers_.back().fd)] = place;
    wakers_.pop_back();
    place = 0;
  }
}

std::span<const int> Sleeper::sleep(Duration longest) {
  readable_.clear();
  const timespec timeout = to_timespec(longest);
  if (longest <= 0s || ::ppoll(wakers_.data(), wakers_.size(), &timeout, nullptr) <= 0) return {};
  eventfd_t rings = 0;
  if (wakers_.front().revents != 0) ::eventfd_read(wakers_.front().fd, &rings);
  for (const pollfd& waker : std::span{wakers_}.subspan(1)) {
    if ((waker.revents & POLLIN) != 0) readable_.push_back(waker.fd);
  }
  return readable_;
}

Descriptor open_tcp_socket(int family) {
  Descriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (socket) use_every_port(socket.get());
  if (socket.get() < descriptor_ceiling) return tuned(std::move(socket));
  socket = {};
  errno = EMFILE;
  return {};
}

Descriptor accept_tcp_socket(int listener) {
  return tuned(Descriptor{::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)});
}

// From Linux 6.12, a waking thread with a shorter slice preempts one with a longer. It needs no privilege.
void prefer_low_latency() {
  set_scheduling(SCHED_OTHER, 100us);
  ::prctl(PR_SET_TIMERSLACK, 1UL);  // Or a pause would end 50 µs late for the request that is due.
}

// Not SCHED_IDLE, under which any busy process on the machine would starve the thread.
void prefer_giving_way() { set_scheduling(SCHED_BATCH, 10ms); }

Duration thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return from_timespec(time);
}

std::optional<double> cpu_quota(const std::filesystem::path& root, std::filesystem::path group) {
  return tightest_quota(root, std::move(group), quota_in);
}

std::optional<double> memory_quota() { return own_quota(memory_in); }

int available_cpus() {
  cpu_set_t allowed;
  const double cpus = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN));
  return std::max(1, static_cast<int>(std::floor(std::min(cpus, own_quota(quota_in).value_or(cpus)))));
}

std::int64_t allow_many_descriptors() {
  constexpr int spare = 16;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return descriptor_ceiling;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  // Each doubling of a threaded process's descriptor table stalls the caller for milliseconds, so grow it
  // now.
  const auto highest = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 65536) - 1);
  const Descriptor placeholder{::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, highest)};
  return descriptor_ceiling =
             static_cast<int>(std::min<rlim_t>(limit.rlim_cur, std::numeric_limits<int>::max())) - spare;
}

}  // namespace inferometer::net
