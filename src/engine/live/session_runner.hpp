#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <unordered_map>
#include <vector>

#include "engine/control/session_schedule.hpp"
#include "engine/live/io_thread.hpp"
#include "engine/live/preparer.hpp"
#include "workload/workload.hpp"

namespace inferometer::engine {

// Runs one stage's sessions, in place of the builders. One thread reads sessions ahead, and the others take
// replies from the I/O threads, build the turns that follow, and hand those back shortly before they are due.
class SessionRunner final : private TurnOwner {
 public:
  struct Inputs {
    const Plan& plan;
    const workload::Workload& workload;
    const Preparer& preparer;
    IoThreads& io;
  };

  SessionRunner(Inputs inputs, StageId stage, std::span<const std::uint64_t> used, int threads);
  SessionRunner(const SessionRunner&) = delete;
  SessionRunner& operator=(const SessionRunner&) = delete;
  ~SessionRunner() override { abort(); }

  // Whether the first turns are built, so that the stage can start on time.
  bool has_head_start();
  void begin(Instant start);
  // Whether every session has started, and any further turn needs a reply first.
  bool awaits_only_replies();
  // Starts nothing more. The I/O threads must still give back what they have.
  void stop();
  // Waits for that and for the threads, and reports the sessions that never started.
  void finish();
  // Waits only for the threads.
  void abort();

  // These are for after `finish`.
  Duration cpu() const { return cpu_; }
  std::exception_ptr failure() const { return failure_; }
  std::uint64_t sessions_used() const { return schedule_.admitted(); }
  std::int64_t peak_sessions() const { return schedule_.peak_open(); }

 private:
  struct Session;

  void on_turn_over(std::unique_ptr<Finished> finished) override;
  void wake();
  void read();
  void work();
  void take_in(std::unique_ptr<Finished> finished);
  void build(TurnKey key, std::unique_lock<std::mutex>& lock);
  void send_what_is_due();
  void pass_on_ended();
  void report_unstarted();
  void report(SessionRecord record);
  bool may_build() const;
  Duration elapsed() const { return start_ ? now() - *start_ : 0s; }

  const Inputs in_;
  const workload::SessionLimits limits_;
  const std::unique_ptr<workload::SessionSequencer> sequencer_;

  std::mutex mutex_;
  std::condition_variable wants_session_, done_;
  SessionSchedule schedule_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Session>> sessions_;
  std::map<TurnKey, std::unique_ptr<Prepared>> built_;
  std::size_t built_bytes_ = 0;
  int building_ = 0;
  std::optional<Instant> start_;
  bool has_read_all_ = false, is_idle_ = false, is_done_ = false;
  Duration cpu_{};
  std::exception_ptr failure_;

  // Apart from the rest, so that an I/O thread never waits for the schedule.
  std::mutex inbox_mutex_;
  std::condition_variable changed_;
  std::deque<std::unique_ptr<Finished>> inbox_;
  std::uint64_t changes_ = 0;

  std::stop_source quitting_;
  std::vector<std::jthread> threads_;
};

}  // namespace inferometer::engine
