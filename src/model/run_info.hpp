#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/random.hpp"
#include "base/time.hpp"
#include "model/plan/load.hpp"
#include "model/plan/report.hpp"
#include "model/plan/server.hpp"

namespace inferometer {

enum class Status : std::uint8_t { completed, interrupted, timed_out, breaker_open };
constexpr auto names_of(Status /*tag*/) {
  return name_list("completed", "interrupted", "timed_out", "breaker_open");
}

// Why a stage ended before its plan did, where the status alone does not say.
enum class StopReason : std::uint8_t { precise, overloaded, hopeless, grace_expired };
constexpr auto names_of(StopReason /*tag*/) {
  return name_list("precise", "overloaded", "hopeless", "grace_expired");
}

// By how much the servers' own counters grew, in prompt tokens of all their clients.
struct CacheCounts {
  std::int64_t queries = 0, hits = 0;
};

// The same for speculative decoding.
struct SpeculationCounts {
  std::int64_t drafts = 0, draft_tokens = 0, accepted_tokens = 0, verified_tokens = 0;
  std::vector<std::int64_t> accepted_by_position;
};

// What only the engine knows about a stage that ran. Times count from the run's anchor.
// How the client read its sockets. Threads or shards may differ.
enum class IoBackend : std::uint8_t { epoll, io_uring, mixed };
constexpr auto names_of(IoBackend /*tag*/) { return name_list("epoll", "io_uring", "mixed"); }

constexpr std::optional<IoBackend> joined(std::optional<IoBackend> one, std::optional<IoBackend> other) {
  if (!one || !other) return one ? one : other;
  return one == other ? one : IoBackend::mixed;
}

struct StageResult {
  std::uint32_t stage = 0;
  Status status = Status::completed;
  Duration start{}, end{};
  Duration cpu{};  // Used by the client's threads.
  int threads = 0;
  std::optional<std::int64_t> peak_in_flight;  // Over all threads, without leftovers of the warm-up.
  std::optional<Duration> busiest_thread_cpu;  // The most that one I/O thread used.
  std::optional<StopReason> stop_reason;
  std::optional<std::int64_t> peak_sessions;  // The most that were open at once.
  std::optional<CacheCounts> cache;
  std::optional<IoBackend> io_backend;
  std::optional<SpeculationCounts> speculation;
};

struct AccuracyPlan;
struct Prediction;
struct Sharding;

// Besides the records, all that reports are made from. It holds no secret.
struct RunInfo {
  std::string version;  // Of the program that made the run.
  WallTime anchor;      // The wall-clock time of the records' zero.
  Seed seed = 0;

  ServerType server_type = ServerType::vllm;
  std::optional<ServerIdentity> server_identity;
  std::string url, model;
  std::vector<std::string> urls;  // With several base URLs: all of them, in place of `url`.
  ApiType api = ApiType::completion;
  bool streaming = false;
  std::string tokenizer;            // Empty if none counted tokens.
  std::string workload;             // One line for people, such as "random prompts of 512 tokens, 128 out".
  bool prompts_meant_cold = false;  // No prefix is shared and no prompt repeats by design.
  bool ignore_eos = false;          // Replies were asked to run to `max_tokens`.
  bool has_sessions = false;        // Requests are the turns of sessions.
  LoadPlan load;
  std::shared_ptr<const AccuracyPlan> accuracy;  // Null if no reply is scored.
  ReportPlan report;
  std::string config_yaml;
  std::shared_ptr<const Sharding> sharding;  // Null unless shards made the run.
  std::optional<double> saturation_rate;     // Requests a second, as a sweep's probe found it.
  // Null unless a model stood in for the server.
  std::shared_ptr<const Prediction> prediction;

  // A stage that has records but no result here was cut short by a kill.
  std::vector<StageResult> results;
};

}  // namespace inferometer
