#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "cli/config_arguments.hpp"
#include "records/presence.hpp"
#include "report/run_output.hpp"
#include "workload/workload.hpp"

namespace inferometer::cli {

// `--shard`, which sets `shard`.
CommandFlag shard_flag(std::optional<Shard>& shard);

// Throws if the plan has a setting that shards cannot follow together.
void require_divisible(const Plan& plan);

// What a run does besides, when it is one shard of several.
class ShardRun {
 public:
  // Meets the other shards. Throws if there will be no run for this one.
  ShardRun(const RunConfig& whole, Shard shard);
  ~ShardRun();

  // With the seed of all, and this shard's folder.
  const RunConfig& config() const;
  Instant anchor() const;
  bool leads() const;
  std::uint64_t run_id() const;

  // Before the run's output is opened, and after.
  void describe(RunInfo& info, const workload::Workload& workload);
  void begin(const report::RunOutput& output);

  // These follow the engine's observer. Each wait ends early once the shard is to stop.
  void add(const Record& record);
  void add(const SessionRecord& session);
  void await_end_of_warmup();
  std::optional<Instant> await_start(StageId stage);
  StageResult await_end(StageResult own);  // Gives it the end of the last shard.
  std::uint64_t reach_of_all() const;
  void stop_all(records::Halt::Cause cause, const Diagnostic& reason);
  bool has_open_breaker();  // Of any shard.
  bool must_stop();         // For another reason.

  // Waits until one of the shards has merged the run, and returns the exit code.
  int finish(report::RunOutput& output);
  // Spares the others the wait for a shard that cannot go on.
  void fail(const Error& error);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inferometer::cli
