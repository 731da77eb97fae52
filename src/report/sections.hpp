#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "metrics/accuracy.hpp"
#include "metrics/group.hpp"
#include "metrics/samples.hpp"
#include "metrics/search.hpp"
#include "metrics/sustained.hpp"
#include "metrics/targets.hpp"
#include "metrics/timeline.hpp"
#include "metrics/validity.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "model/server_metrics.hpp"
#include "report/groupings.hpp"
#include "report/sessions/tally.hpp"

namespace inferometer::report {

struct ClientUse {
  double cpu_seconds = 0, elapsed_seconds = 0;
  int threads = 0;
  std::optional<double> busiest_thread_share;  // Of a stage's time.
  std::optional<IoBackend> io_backend;

  // How many cores were busy on average.
  std::optional<double> cores() const;
};

// One adapter, label or URL.
struct Part {
  std::size_t grouping = 0;  // In `groupings`.
  std::string name;

  bool operator<(const Part& other) const {
    return std::tie(grouping, name) < std::tie(other.grouping, other.name);
  }
};

struct WarmupCounts {
  std::uint64_t sent = 0, failed = 0, cancelled = 0;
  bool salted = false;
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
  std::optional<ClientUse> client;  // Absent if a kill lost it. A part has its whole's.
  metrics::Validity validity;
  std::optional<WarmupCounts> warmup;             // Only in the summary.
  std::vector<metrics::TargetResult> thresholds;  // Those of the summary decide the exit code.
  std::optional<StopReason> stop_reason;
  // In order of their start, and sampled past a limit. Null for a part, and for a summary of several stages.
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
  std::vector<Section> stage_parts;
  std::optional<ServerMetrics> server_metrics;
  std::optional<metrics::SearchState> search;
  std::optional<SessionSections> sessions;
  std::vector<metrics::Accuracy> accuracy;
};

// Whether a threshold failed, a score is under its minimum, or a search has no answer.
bool missed_target(const RunSections& sections);

// Whether it has no measured stage, by design.
inline bool has_only_accuracy(const RunInfo& info) { return info.accuracy && info.accuracy->only; }

// Sorts a run's records into sections. Their Stats hold the plan's percentiles, and `curve_percentiles`.
class Tally {
 public:
  // `info` must outlive this, and may gain stages and results meanwhile.
  explicit Tally(const RunInfo& info);

  void add(const Record& record);
  void add(const SessionRecord& session) { sessions_.add(session); }

  // Absent if it has no records.
  std::optional<Section> stage(std::uint32_t number) const;
  std::optional<SessionSection> sessions_of(std::uint32_t stage) const {
    return sessions_.stage(stage, percentiles_);
  }
  // Those that the plan wants a file for.
  std::vector<Section> parts_of(const Section& stage) const;
  RunSections sections() const;

  // By stage, without the warm-up.
  const std::vector<std::uint64_t>& record_counts() const { return record_counts_; }

 private:
  // Of a stage, or of one of its parts.
  struct Gathered {
    explicit Gathered(const ReportPlan& plan) : group{plan} {}

    void add(const Record& record, metrics::Sighting prompt);

    metrics::Group group;
    metrics::Trend ttft, latency;
    metrics::Series series;
  };
  struct Stage {
    explicit Stage(const ReportPlan& plan) : all{plan} {}

    Gathered all;
    std::map<Part, Gathered> parts;
  };
  struct StageSections {
    Section whole;
    std::vector<Section> parts;
  };

  StageSections stage_sections(std::uint32_t number) const;
  Section stage_part(const Section& stage, const Part& part, const Gathered& gathered) const;
  Section summary(const std::vector<Section>& stages) const;
  Section run_part(const RunSections& run, const Part& part, std::span<const Section> in_stages) const;
  Section part_section(const Section& whole, const Part& part, const metrics::Group& group) const;
  bool wants_file(const Section& stage_part) const;

  const RunInfo& info_;
  std::vector<expr::Target> targets_;
  std::vector<double> percentiles_;
  std::map<std::uint32_t, Stage> stages_;
  std::vector<std::uint64_t> record_counts_;
  metrics::Repeats repeats_;
  metrics::SchemaUses schema_uses_;
  WarmupCounts warmup_;
  Shapes shapes_;
  SessionTally sessions_{info_};
  metrics::AccuracyTally accuracy_{info_};
  metrics::TurnAccuracy turn_accuracy_;
};

}  // namespace inferometer::report
