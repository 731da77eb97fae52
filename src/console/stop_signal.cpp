#include "console/stop_signal.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "base/log.hpp"
#include "base/time.hpp"

namespace inferometer::console {
namespace {

std::atomic<int> noted = 0;
std::atomic<Instant> noted_at{Instant::max()};
sem_t arrived;
const std::stop_source stop_source;

extern "C" void note_stop_signal(int signal) {
  int none = 0;
  if (noted.compare_exchange_strong(none, signal)) {
    noted_at = now();
    ::sem_post(&arrived);
  } else if ((signal == SIGINT || signal == SIGTERM) && now() - 1s > noted_at.load()) {
    // Sooner, it is the same request to stop: `timeout` signals the process, and then its group.
    ::_exit(128 + signal);
  }
}

// A handler may not touch the source itself.
void relay_to_source() {
  ::sem_init(&arrived, 0, 0);
  std::thread{[source = stop_source] {
    while (::sem_wait(&arrived) != 0) continue;
    source.request_stop();
  }}.detach();
}

}  // namespace

void catch_stop_signals() {
  static std::once_flag once;
  std::call_once(once, relay_to_source);
  struct sigaction action{};
  action.sa_handler = note_stop_signal;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  ::sigaction(SIGXCPU, &action, nullptr);
  // Under nohup it stays ignored.
  struct sigaction inherited{};
  ::sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);
}

int stop_signal() { return noted; }

std::stop_token stop_token() { return stop_source.get_token(); }

void log_stop_signal() {
  if (noted == SIGHUP)
    log::warning({.problem = "stopped by SIGHUP", .hint = "use nohup to outlast the terminal"});
  if (noted == SIGXCPU)
    log::warning({.problem = "stopped by the limit on CPU time", .hint = "raise it (ulimit -t)"});
}

}  // namespace inferometer::console
