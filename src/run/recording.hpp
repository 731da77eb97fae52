#pragma once

#include <cstdint>
#include <set>
#include <stop_token>
#include <string>

#include "engine/control/engine.hpp"
#include "engine/live/tracing/tracer.hpp"
#include "run/observer.hpp"
#include "run/sender.hpp"
#include "run/server_hooks.hpp"
#include "run/server_watch.hpp"
#include "run/shard_run.hpp"

namespace inferometer::run {

// Passes what the engine finds on to the run's files, spans, other shards and observer.
class Recording final : public engine::Observer {
 public:
  struct Parts {
    const Sender& sender;
    report::RunOutput& output;
    ServerWatch& watch;
    ShardRun* shard;  // Null in a run of one process.
    run::Observer& observer;
    std::stop_token stop;
  };

  explicit Recording(Parts parts) : to_{std::move(parts)} {}

  void before_stage() override;
  void on_record(const Record& record) override;
  void on_session(const SessionRecord& session) override;
  void on_progress(const engine::Progress& progress) override;
  void on_stage_end(const StageResult& ended) override;
  bool wants_stop() override;
  std::optional<Duration> await_start(StageId stage) override {
    return to_.shard ? to_.shard->await_start(stage) : std::nullopt;
  }
  std::uint64_t used_by_all(std::uint64_t own) override {
    return to_.shard ? to_.shard->reach_of_all() : own;
  }
  void on_stop_rule(const Diagnostic& reason, bool is_breaker) override;
  bool has_open_breaker() override { return to_.shard != nullptr && to_.shard->has_open_breaker(); }

  void finish();

 private:
  bool is_short_of_memory();
  void explain(const RequestError& error);

  Parts to_;
  const Plan& plan_ = to_.sender.plan();
  engine::Tracer tracer_{plan_, to_.output.info().anchor};
  Profiler profiler_{plan_};
  Instant flushed_at_ = now(), memory_checked_at_;
  bool is_short_of_memory_ = false;
  std::uint64_t failures_ = 0;
  std::set<std::string> remedies_;
};

}  // namespace inferometer::run
