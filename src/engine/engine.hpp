#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "engine/stop_cause.hpp"
#include "inferometer/tokenizer.hpp"
#include "model/plan.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "model/session_record.hpp"
#include "net/http_client.hpp"
#include "workload/workload.hpp"

namespace inferometer::engine {

// Half of the CPUs do I/O, which leaves the rest for building and recording.
int default_threads();

// Of the running stage.
struct Progress {
  StageId stage;
  Duration elapsed{};
  std::uint64_t started = 0, succeeded = 0, failed = 0, cancelled = 0;
  Duration silence{};  // Since a byte last arrived, or since requests were last none in flight.

  std::uint64_t ended() const { return succeeded + failed + cancelled; }
};

// Every call comes on the thread that called Engine::run.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void before_stage() {}  // Not for the warm-up. The stage starts when it returns.
  virtual void on_record(const Record& record) = 0;
  virtual void on_session(const SessionRecord& /*session*/) {}  // After the records of its requests.
  virtual void on_progress(const Progress& progress) = 0;       // About 20 times a second.
  virtual void on_stage_end(const StageResult& result) = 0;     // Not for the warm-up.
  virtual bool wants_stop() = 0;

  // These are for a shard. The first waits for the start that all have agreed on, of the warm-up too.
  virtual std::optional<Instant> await_start(StageId /*stage*/) { return std::nullopt; }
  // How many requests, or sessions, the stage that has just ended came to.
  virtual std::uint64_t used_by_all(std::uint64_t own) { return own; }
  virtual void on_stop_rule(const Diagnostic& /*reason*/, bool /*is_breaker*/) {}
  virtual bool has_open_breaker() { return false; }  // Another shard's.
};

struct IoThreads;

// Runs a plan's stages. The calling thread is the recorder.
class Engine {
 public:
  // Does all set-up that can fail, and sends nothing. `plan`, `io` and `workload` must outlive the engine.
  // `tokenizer` is the model's own; without one, only the server counts tokens.
  Engine(const Plan& plan, IoThreads& io, const workload::Workload& workload,
         const std::optional<Tokenizer>& tokenizer);
  ~Engine();

  // If a request cannot be built, its stage ends there in good order, and then the Error is thrown.
  // Returns what stopped the run, if anything did. Stages are reported as `first_stage` and up; the one
  // stage of a plan with a sweep is reported as its probe, and has no result. Nor has an accuracy phase.
  std::optional<StopCause> run(Observer& observer, std::uint32_t first_stage = 0);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace inferometer::engine
