#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "metrics/accuracy.hpp"
#include "metrics/figures.hpp"
#include "metrics/intervals.hpp"
#include "metrics/samples.hpp"
#include "metrics/search.hpp"
#include "metrics/sustained.hpp"
#include "metrics/targets.hpp"
#include "metrics/timeline.hpp"
#include "metrics/validity.hpp"
#include "model/run_info.hpp"
#include "model/server_metrics.hpp"
#include "report/groupings.hpp"
#include "report/parts.hpp"
#include "report/sessions/tally.hpp"
#include "report/tail/tails.hpp"

namespace inferometer::report {

struct ClientUse {
  double cpu_seconds = 0, elapsed_seconds = 0;
  int threads = 0;
  std::optional<double> busiest_thread_share;  // Of a stage's time.
  std::optional<IoBackend> io_backend;

  // How many cores were busy on average.
  std::optional<double> cores() const;
};

struct WarmupCounts {
  std::uint64_t sent = 0, failed = 0, cancelled = 0;
  bool salted = false;
};

// How sure a stage's figures are, by its attempts alone.
struct Intervals {
  std::vector<std::pair<expr::Figure, metrics::Estimate>> headline;  // Those that the attempts measure.
  std::optional<double> precision;  // The relative error of the figure in `load.until_precise`.
};

// Means over some requests that came one after another.
struct Stretch {
  double in_flight = 0;  // As they came, so that idle time counts for nothing.
  double ttft = 0, tpot = 0;
};

// What one lifecycle file is about: a stage or the whole run, or one part of either.
struct Section {
  std::optional<std::uint32_t> stage;
  std::optional<Part> part;
  Status status = Status::completed;
  metrics::Figures figures;
  // Requests a second. Absent for a closed loop; a trace asks for the rate of its due times.
  std::optional<double> requested_rate;
  std::optional<std::int64_t> peak_in_flight;
  std::optional<Stretch> busiest;   // Only of a prediction.
  std::optional<ClientUse> client;  // Absent if a kill lost it. A part has its whole's.
  metrics::Validity validity;
  std::optional<WarmupCounts> warmup;             // Only in the summary.
  std::vector<metrics::TargetResult> thresholds;  // Those of the summary decide the exit code.
  std::optional<StopReason> stop_reason;
  std::optional<Intervals> intervals;  // Absent for a part, and for a summary of several stages.
  // In order of their start, and sampled past a limit. Once a stage has closed, only a search's long runs
  // keep theirs.
  std::shared_ptr<const std::vector<metrics::Attempt>> attempts;
  std::optional<metrics::SteadyState> steady_state;
};

// What only charts show.
struct Shapes {
  metrics::Timeline timeline;  // Of the whole run, even for a report on a window.
  metrics::LengthBins prompts, outputs;
};

inline constexpr std::array<double, 19> curve_percentiles{0,  10, 25, 40, 50, 60,   70,   75,    80,   85,
                                                          90, 93, 95, 98, 99, 99.5, 99.9, 99.95, 99.99};

struct RunSections {
  Shapes shapes;
  Section summary;
  std::vector<Section> stages;  // Those with records.
  std::vector<Section> parts;   // Over the run, by grouping and then by name.
  std::optional<ServerMetrics> server_metrics;
  std::optional<metrics::SearchState> search;
  std::optional<SessionSections> sessions;
  std::vector<metrics::Accuracy> accuracy;
  RunTails tails;
};

// Null if it has no records.
const metrics::Figures* figures_of_stage(const RunSections& sections, std::uint32_t stage);

// Whether a threshold failed, a score is under its minimum, or a search has no answer.
bool missed_target(const RunSections& sections);

// Whether it has no measured stage, by design.
inline bool has_only_accuracy(const RunInfo& info) { return info.accuracy && info.accuracy->only; }

}  // namespace inferometer::report
