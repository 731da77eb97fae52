#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <vector>

#include "engine/control/stage_control.hpp"
#include "engine/control/stop_rules.hpp"
#include "engine/control/transport.hpp"
#include "workload/workload.hpp"

namespace inferometer::engine {

// Every call comes on the thread that called Engine::run.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void before_stage() {}  // Not for the warm-up. The stage starts when it returns.
  virtual void on_record(const Record& record) = 0;
  virtual void on_session(const SessionRecord& /*session*/) {}  // After the records of its requests.
  virtual void on_progress(const Progress& /*progress*/) {}     // About 20 times a second.
  virtual void on_stage_end(const StageResult& result) = 0;     // Not for the warm-up.
  virtual bool wants_stop() = 0;

  // These are for a shard. The first waits for the start that all have agreed on, of the warm-up too.
  virtual std::optional<Duration> await_start(StageId /*stage*/) { return std::nullopt; }
  // How many requests, or sessions, the stage that has just ended came to.
  virtual std::uint64_t used_by_all(std::uint64_t own) { return own; }
  virtual void on_stop_rule(const Diagnostic& /*reason*/, bool /*is_breaker*/) {}
  virtual bool has_open_breaker() { return false; }  // Another shard's.
};

// Takes a plan's stages through a transport, which is its only clock.
class Engine {
 public:
  // The arguments must outlive this. Stages are reported as `first_stage` and up; the one stage of a plan
  // with a sweep is reported as its probe, and has no result. Nor has an accuracy phase.
  Engine(const Plan& plan, const workload::Workload& workload, Transport& transport, Observer& observer,
         std::uint32_t first_stage = 0);

  // Returns what stopped the run, if anything did. If a request cannot be built, its stage ends there in good
  // order, and then the Error is thrown.
  std::optional<StopCause> run();

 private:
  StageId reported(StageId stage) const;
  bool must_stop();
  std::optional<Duration> await_start(StageId stage, Duration not_before);
  std::exception_ptr run_stage(StageId stage, Duration start);
  void collect();

  const Plan& plan_;
  const workload::Workload& workload_;
  Transport& transport_;
  Observer& observer_;
  std::uint32_t first_stage_;
  StopRules rules_;
  std::optional<StopCause> stopped_;
  std::optional<StageControl> control_;
  std::vector<std::uint64_t> used_;
};

}  // namespace inferometer::engine
