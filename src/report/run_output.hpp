#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "metrics/sweep.hpp"
#include "model/plan/report.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "model/server_metrics.hpp"
#include "model/session_record.hpp"
#include "report/publisher.hpp"

namespace inferometer::report {

// What decides a run's exit code.
struct RunOutcome {
  std::uint64_t successes = 0, failures = 0, cancelled = 0;
  bool lost_output = false;  // A file or the console could not be written. The reason has been logged.
  bool invalid = false;      // The run's validity verdict.
  bool missed_target = false;
};

// All that a run leaves: the record log and the report files. Only the constructor
// throws: after a write error the figures are still gathered. One thread at a time may call it.
class RunOutput {
 public:
  // Checks the folder, moves an earlier run's files aside, writes run.json and config.yaml and opens the log.
  RunOutput(RunInfo info, const StoragePlan& storage);
  RunOutput(const RunOutput&) = delete;
  RunOutput& operator=(const RunOutput&) = delete;
  ~RunOutput();

  // `record.id.stage` must be a stage of the plan. A warm-up record may come at any time before `finish`.
  void add(const Record& record);
  // Follows the records of its requests.
  void add(const SessionRecord& session);

  // For the stages that a sweep or a search chooses, before their records. Rewrites run.json.
  void add_stages(const std::vector<StagePlan>& stages, std::optional<double> saturation_rate = {});

  // What a sweep or a search goes by.
  const RunInfo& info() const;
  const metrics::Saturation& probe() const;
  std::optional<Section> stage(std::uint32_t number) const;

  // Ends a zstd frame, so that the records so far survive a kill.
  void flush();

  // Follows the last record of the stage, and of those before it. Rewrites run.json and writes the stage's
  // file.
  void end_stage(const StageResult& result);

  // Replaces any given before, and writes their files.
  void set_server_metrics(ServerMetrics metrics);

  // Writes the summary and the per-request file, and then has the results presented.
  RunOutcome finish(const Presenter& present);

  // For a shard: writes the files of figures alone.
  void save_reports();
  // For a change to what the info points to.
  void save_run_file();

  // Whether a write has failed so far. Any thread may ask.
  bool lost_output() const;

  // Absent if nothing is saved.
  const std::optional<RunFolder>& folder() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inferometer::report
