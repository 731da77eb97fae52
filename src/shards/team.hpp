#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "shards/board.hpp"
#include "shards/member.hpp"

namespace inferometer::shards {

// Keeps a shard in touch with the others, on a thread of its own. One other thread may call it, and each of
// its waits ends once the shard `must_stop`.
class Team {
 public:
  struct Setup {
    Shard shard;
    ShardTimeouts timeouts;
    Seed seed = 0;  // The run's, should this shard lead.
    std::vector<records::Fact> facts;
    std::function<bool()> is_signalled;  // Called on either thread.
  };

  // Returns once there is a pact. Throws if there will be no run for this shard.
  Team(std::unique_ptr<Board> board, Setup setup);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  const records::Pact& pact() const { return pact_; }
  Instant anchor() const { return anchor_; }  // The same moment for all shards.

  // What set-up has found. The start of a stage throws unless all have found the same.
  void state_facts(std::vector<records::Fact> facts);

  // Waits until all are ready for the next stage, and then for its start.
  std::optional<Instant> start_stage();
  // Waits until all have ended it. `at` counts from the anchor.
  records::StageEnd end_stage(Duration at, std::uint64_t reach);

  void halt(const records::Halt& halt);
  std::optional<records::Halt> halted();
  bool must_stop();

  struct Ending {
    bool is_to_merge = false;
    std::optional<int> exit_code;  // Absent if this shard is to merge, or a signal made it leave first.
  };
  // Waits until the run is merged, or is this shard's to merge. Throws if the others have given it up.
  Ending finish();

  // Tells the others why it failed, or how the merged run has ended. Only the first call counts.
  void leave(const std::string& failure, std::optional<int> exit_code = {});

 private:
  WallTime clock() const { return wall_zero_ + (now() - zero_); }
  bool is_stopped() const;
  bool wait(std::unique_lock<std::mutex>& lock, bool is_alert, const std::function<bool()>& is_over);
  void await_pact();
  void keep_in_touch(const std::stop_token& stop);
  void post();
  void read(std::uint32_t rank);
  void exchange();
  Duration pause(bool is_alert) const;

  const std::unique_ptr<Board> board_;
  const Shard shard_;
  const Board::Pace pace_;
  const std::function<bool()> is_signalled_;
  // Steps of the system's clock must not move the run's.
  const Instant zero_ = now();
  const WallTime wall_zero_ = std::chrono::system_clock::now();
  const Duration hurried_silence_;
  records::Pact pact_;
  Instant anchor_;
  std::uint32_t step_ = 0;

  // These three belong to the thread, while there is one.
  std::optional<Instant> posted_at_;
  Duration round_trip_{};  // Of the slower recent rounds.
  bool is_heard_ = true;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Member member_;
  bool is_alert_ = true, has_news_ = false;
  std::jthread thread_;
};

}  // namespace inferometer::shards
