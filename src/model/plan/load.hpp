#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/distribution.hpp"
#include "base/names.hpp"
#include "base/random.hpp"
#include "base/time.hpp"
#include "model/plan/breaker.hpp"
#include "model/plan/trace.hpp"

namespace inferometer {

enum class LoadType : std::uint8_t { constant, poisson, concurrent, trace_replay, trace_session_replay };
constexpr auto names_of(LoadType /*tag*/) {
  return name_list("constant", "poisson", "concurrent", "trace_replay", "trace_session_replay");
}

// `scaled` is inference-perf's `constant`: exponential gaps, scaled to fill the stage exactly.
enum class Arrival : std::uint8_t { scaled, even, exponential, gamma };
constexpr auto names_of(Arrival /*tag*/) { return name_list("scaled", "even", "exponential", "gamma"); }

struct SessionStagePlan {
  std::int64_t concurrent = 0;         // Sessions kept open; 0 is no limit.
  std::optional<double> rate;          // Sessions started a second.
  std::optional<std::uint64_t> count;  // Absent: all that remain, or as many as the stage's duration allows.
  std::optional<Duration> timeout;     // Cuts the stage off.
};

enum class RampShape : std::uint8_t { linear, exponential };
constexpr auto names_of(RampShape /*tag*/) { return name_list("linear", "exponential"); }

// An open loop's rate moves, request by request, from its own to this one.
struct RateRamp {
  double to = 1;
  RampShape shape = RampShape::linear;
};

// Whose random numbers give the lengths and the gaps. NumPy has a generator, and an older global one.
enum class Generator : std::uint8_t { own, numpy, numpy_legacy };
constexpr auto names_of(Generator /*tag*/) { return name_list("own", "numpy", "numpy_legacy"); }

// An open loop has `rate`, a closed loop has `concurrency`, and a trace replay needs neither.
struct StagePlan {
  std::optional<double> rate;
  std::optional<std::int64_t> concurrency;
  // Absent in a closed loop that only its `duration` ends, and in a replay of every row of a trace.
  std::optional<std::uint64_t> num_requests;
  // An open loop's requests are spread over this; a closed loop starts none after it.
  std::optional<Duration> duration;
  std::optional<Distribution> input_length, output_length;  // In place of the data's, for this stage.
  std::optional<SessionStagePlan> sessions;  // For `trace_session_replay`, which may also have a `duration`.
  bool confirms = false;                     // The long run with which a search tests its answer.
  std::optional<RateRamp> ramp;
  std::optional<double> speed;  // Of the trace, at a point of a search.
};

// The first stage's requests under its load, sent ahead of it and kept out of every figure.
struct WarmupPlan {
  std::optional<std::uint64_t> num_requests;  // One of these two.
  std::optional<Duration> duration;
  bool salt = true;
  Duration drain_timeout = 240s;  // How long measuring waits for the last replies; zero for not at all.
  Seed seed = 0;                  // Of its arrival times and salts.
  bool at_once = false;           // An open loop's are all due at its start.
  std::optional<std::int64_t> max_tokens;
};

struct AdapterShare {
  std::string name;
  double share = 0;
  std::optional<std::int64_t> id;  // For a server that numbers its adapters.
};

enum class CacheMode : std::uint8_t { fresh, keep };
constexpr auto names_of(CacheMode /*tag*/) { return name_list("fresh", "keep"); }

enum class SaltPlace : std::uint8_t { prompt, cache_salt };
constexpr auto names_of(SaltPlace /*tag*/) { return name_list("prompt", "cache_salt"); }

// Under `fresh`, each stage has a salt, so that the server's prefix cache holds nothing for it at its start.
struct CachePlan {
  CacheMode mode = CacheMode::keep;
  Seed name_space = 0;  // New in each run, whatever the seed. The salts follow from it.
  SaltPlace place = SaltPlace::prompt;
};

struct RetryPlan {
  std::uint32_t rate_limited = 0;  // Further attempts after a 429.
  std::uint32_t unanswered = 0;    // Further attempts after a connection fault, before any reply.
  Duration backoff = 500ms;        // Doubles each time. A 429's Retry-After takes its place.
};

// Hangs up on some requests, as users who lose interest do.
struct CancellationPlan {
  double share = 0;
  Duration after{};  // From when the request is sent.
};

enum class SweepSpacing : std::uint8_t { geometric, linear };
constexpr auto names_of(SweepSpacing /*tag*/) { return name_list("geometric", "linear"); }

// A probe finds the rate that saturates the server, and stages up to that rate follow.
struct SweepPlan {
  SweepSpacing spacing = SweepSpacing::linear;
  Duration timeout = 60s;  // Of the probe.
  std::uint32_t stages = 5;
  Duration stage_duration = 180s;
  double saturation_percentile = 95;
};

// The rates or concurrencies that a search may try. Its targets are the report's thresholds.
struct SearchPlan {
  double min = 1, max = 1;
  double resolution = 0;      // It ends once a load that passes and one that fails are this share apart.
  std::uint32_t stretch = 1;  // The run that confirms the answer is this many times as long as a point.
};

// Ends a stage once the interval of a figure, such as "ttft.p95", is within a share of its value.
struct PrecisionPlan {
  std::string figure;
  double within = 0;
};

// One of `count` processes that share a load. `rank` is from 0.
struct Shard {
  std::uint32_t rank = 0, count = 1;
};

struct ShardTimeouts {
  Duration join = 300s;    // For the others to be launched.
  Duration silence = 30s;  // Until one that gives no sign of life counts as dead.
};

enum class OnOverload : std::uint8_t { go_on, stop_stage, stop_run };
constexpr auto names_of(OnOverload /*tag*/) { return name_list("continue", "stop_stage", "stop_run"); }

struct LoadPlan {
  LoadType type = LoadType::constant;
  Arrival arrival = Arrival::scaled;
  double burstiness = 1;          // The shape of `gamma` gaps.
  std::vector<StagePlan> stages;  // Never empty.
  Duration interval = 1s;         // The pause between stages.
  Duration ramp_up{};             // A closed loop's first requests are spread over this.
  std::optional<TracePlan> trace;
  std::optional<int> threads;                 // I/O threads. Absent: chosen from the CPUs available.
  std::optional<std::int64_t> max_in_flight;  // Over all threads; only a cap that the user wrote.
  std::optional<Duration> request_timeout;    // Absent: no limit.
  Duration connect_timeout = 30s;
  // Ahead of each stage, over all threads and servers. Absent: as many as the load needs, over TLS.
  std::optional<std::int64_t> open_connections;
  std::optional<Duration> stall_timeout;  // The longest wait for a reply's next byte.
  std::optional<Duration> give_up_after;  // Ends the run once the server has taken no connection for so long.
  RetryPlan retry;
  CancellationPlan cancellation;
  std::vector<BreakerPlan> breakers;
  std::optional<WarmupPlan> warmup;
  CachePlan cache;
  std::vector<AdapterShare> adapters;
  std::optional<Shard> shard;  // The part that this process sends. All else here is of the whole load.
  ShardTimeouts shard_timeouts;
  // With either of these two, a plan's one stage is the probe or the first point, and a run's stages are
  // those chosen so far, which may be none.
  std::optional<SweepPlan> sweep;
  std::optional<SearchPlan> search;
  std::optional<PrecisionPlan> until_precise;
  OnOverload on_overload = OnOverload::go_on;
  std::optional<Duration> teardown_grace;  // How long replies may take once a stage has stopped sending.
  Generator generator = Generator::own;
  bool single_pass = false;       // The stage ends early, rather than send a row twice.
  bool adapters_in_turn = false;  // In their order, whatever their shares.

  // Only replaced tools set these.
  bool python_arrivals = false;  // `exponential` gaps are those that CPython's generator draws from the seed.
  // Every request of a closed loop is due at its start, and its concurrency only limits the connections.
  bool all_at_once = false;
  std::optional<Duration> time_limit;     // Cuts a measured stage off.
  std::optional<Duration> drain_timeout;  // Cuts it off this long after its last request started.
};

}  // namespace inferometer
