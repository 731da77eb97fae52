#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/group.hpp"
#include "metrics/tail/sampler.hpp"
#include "model/record.hpp"
#include "report/parts.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// Sorts a run's records into sections. Their Stats hold the plan's percentiles, and `curve_percentiles`.
// A stage that has closed leaves only its section, so memory does not follow the length of the run.
class Tally {
 public:
  // As a stage closes, it gets each of its parts that the plan wants a file for, and then the stage with its
  // attempts.
  using Listener = std::function<void(const Section&)>;

  // `info` must outlive this, and may gain stages and results meanwhile. The samples of a stage's parts may
  // take `part_bytes` of memory, and so may those of the run's.
  explicit Tally(const RunInfo& info, Listener listener = {},
                 std::size_t part_bytes = metrics::Shelf::usual_budget);

  // A record of a stage that has closed is only counted.
  void add(const Record& record);
  void add(const SessionRecord& session) { sessions_.add(session); }

  // Closes it, and any before it, with the result that the info now has.
  void close_through(std::uint32_t stage);
  std::uint32_t stages_closed() const { return stages_closed_; }

  // Of a closed stage. Null if it has no records.
  const Section* stage(std::uint32_t number) const;
  const SessionSection* sessions_of(std::uint32_t stage) const { return sessions_.stage(stage); }

  // Closes every stage and hands their sections over, so it comes last, and once.
  RunSections sections();

  // By stage, without the warm-up.
  const std::vector<std::uint64_t>& record_counts() const { return record_counts_; }

 private:
  // Of a stage, or of one of its parts.
  struct Gathered {
    explicit Gathered(const ReportPlan& plan) : group{plan} {}

    void add(const Record& record, const RequestFigures& request, metrics::Sighting prompt);
    std::vector<metrics::Bulk*> bulk();

    metrics::Group group;
    metrics::Trend ttft, latency;
    metrics::Series series;
  };
  struct Stage {
    Stage(const ReportPlan& plan, std::size_t part_bytes) : all{plan}, parts{part_bytes} {}

    Gathered all;
    PartTallies<Gathered> parts;
    metrics::tail::Sampler sampler;
  };
  // Over the closed stages.
  struct RunPart {
    RunPart(const ReportPlan& plan, metrics::Pace so_far) : group{plan}, pace{so_far} {}

    std::vector<metrics::Bulk*> bulk() { return group.bulk(); }

    metrics::Group group;
    metrics::Pace pace;
    std::optional<metrics::Pace> closing_pace;  // Its own, in the stage that is closing.
    metrics::RunJudge judge;
    std::map<std::uint32_t, metrics::Validity> points;  // Of a search, which is judged by its best.
  };

  std::string_view bounded_name(const std::string& name);
  void close(std::uint32_t number, Stage& stage);
  Section stage_section(std::uint32_t number, const Gathered& all);
  void close_parts(Stage& stage, Section* section);
  void conclude(Section& section) const;
  Section stage_part(const Section& stage, const Part& part, const Gathered& gathered) const;
  Section summary() const;
  Section run_part(const RunSections& run, const Part& part, const RunPart& gathered) const;
  bool wants_file(const Part& stage_part) const;

  const RunInfo& info_;
  Listener listener_;
  std::size_t part_bytes_;
  std::vector<expr::Target> targets_;
  std::vector<double> percentiles_;
  std::vector<std::uint64_t> record_counts_;
  std::map<std::uint32_t, Stage> open_;
  std::uint32_t stages_closed_ = 0, stages_merged_ = 0;
  std::vector<Section> closed_;
  metrics::Group whole_{info_.report};
  metrics::Pace pace_;
  PartTallies<RunPart> parts_{part_bytes_};
  std::set<std::string> names_from_replies_;
  metrics::Repeats repeats_;
  metrics::SchemaUses schema_uses_;
  WarmupCounts warmup_;
  Shapes shapes_;
  RunTails tails_;
  SessionTally sessions_{info_};
  metrics::AccuracyTally accuracy_{info_};
  metrics::TurnAccuracy turn_accuracy_;
};

}  // namespace inferometer::report
