#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "records/presence.hpp"
#include "run/run.hpp"
#include "workload/workload.hpp"

namespace inferometer::run {

// A config that several processes were given.
struct SharedConfig {
  Plan plan;
  bool has_seed = false;  // If not, the plan's is from the clock.
  std::function<Plan(Seed)>
      with_seed;  // The plan with this in place of such a seed, from which others follow.
};

// As `execute`, together with the other shards. All of them get the outcome of the whole.
Outcome execute_shard(const SharedConfig& whole, Shard shard, Observer& observer,
                      const std::stop_token& stop);

// Throws if the plan has a setting that shards cannot follow together.
void require_divisible(const Plan& plan);

// What a run does besides, when it is one shard of several.
class ShardRun {
 public:
  // Meets the other shards. Throws if there will be no run for this one.
  ShardRun(const SharedConfig& whole, Shard shard, const std::stop_token& stop);
  ~ShardRun();

  // With the seed of all, and this shard's folder.
  const Plan& plan() const;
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
  std::optional<Duration> await_start(StageId stage);
  StageResult await_end(StageResult own);  // Gives it the end of the last shard.
  std::uint64_t reach_of_all() const;
  void stop_all(records::Halt::Cause cause, const Diagnostic& reason);
  bool has_open_breaker();  // Of any shard.
  bool must_stop();         // For another reason.

  // Waits until one of the shards has merged the run.
  Outcome finish(report::RunOutput& output, const report::Presenter& present);
  // Spares the others the wait for a shard that cannot go on.
  void fail(const Error& error);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inferometer::run
