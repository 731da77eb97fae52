#include "report/run_output.hpp"

#include <algorithm>
#include <utility>

#include "base/caller.hpp"
#include "base/file.hpp"
#include "records/log.hpp"
#include "records/run_file.hpp"
#include "report/judgement.hpp"
#include "report/server_metrics.hpp"
#include "report/tally.hpp"

namespace inferometer::report {
namespace {

// The saved config must name the folder that it is in, or running it again would displace another run.
void rename_folder_in(std::string& config_yaml, const std::string& from, const std::string& to) {
  if (const std::size_t at = config_yaml.rfind(from); at != std::string::npos)
    config_yaml.replace(at, from.size(), to);
}

bool is_invalid(const RunSections& sections) {
  return sections.summary.validity.verdict() == metrics::Verdict::invalid ||
         !faults_beside_summary(sections).empty();
}

}  // namespace

struct RunOutput::State {
  State(RunInfo info, std::optional<RunFolder> claimed, Descriptor lock)
      : run{.info = std::move(info)}, folder{std::move(claimed)}, claim{std::move(lock)} {}

  void save_run_file() const { replace_file(folder->path(run_file), records::to_json(run)); }

  // A log that has failed once stays closed: after a gap, nothing more in it could be read.
  void write_log(const std::function<void()>& write) {
    if (log && !publisher.attempt(write)) log.reset();
  }

  records::RunFile run;
  std::optional<RunFolder> folder;
  Publisher publisher{run.info, folder};
  Tally tally{run.info, [this](const Section& section) { publisher.save(section); }};
  metrics::Saturation probe;
  Descriptor claim;
  std::optional<records::LogWriter> log;
  std::optional<ServerMetrics> server_metrics;
};

RunOutput::RunOutput(RunInfo info, const StoragePlan& storage) {
  if (!storage.folder) {
    state_ = std::make_unique<State>(std::move(info), std::nullopt, Descriptor{});
    return;
  }
  RunFolder folder{*storage.folder, storage.file_prefix};
  const std::string asked = folder.folder();
  Descriptor claim = storage.timestamped ? folder.claim_unused() : folder.claim();
  rename_folder_in(info.config_yaml, asked, folder.folder());
  state_ = std::make_unique<State>(std::move(info), folder, std::move(claim));
  state_->save_run_file();
  folder.save_config(state_->run.info.config_yaml);
  state_->log.emplace(folder.path(log_file));
  caller::tell("run", folder.path(run_file).string());
}

RunOutput::~RunOutput() { flush(); }

void RunOutput::add(const Record& record) {
  state_->tally.add(record);
  if (record.id.phase == Phase::probe && record.outcome == Outcome::success)
    state_->probe.add_success(record.start, record.end);
  state_->write_log([&] { state_->log->add(record); });
}

void RunOutput::add(const SessionRecord& session) {
  state_->tally.add(session);
  state_->write_log([&] { state_->log->add(session); });
}

void RunOutput::add_stages(const std::vector<StagePlan>& stages, std::optional<double> saturation_rate) {
  RunInfo& info = state_->run.info;
  info.load.stages.insert(info.load.stages.end(), stages.begin(), stages.end());
  info.saturation_rate = saturation_rate;
  if (state_->folder) state_->publisher.attempt([&] { state_->save_run_file(); });
}

const RunInfo& RunOutput::info() const { return state_->run.info; }

const metrics::Saturation& RunOutput::probe() const { return state_->probe; }

std::optional<Section> RunOutput::stage(std::uint32_t number) const {
  const Section* section = state_->tally.stage(number);
  return section != nullptr ? std::optional{*section} : std::nullopt;
}

void RunOutput::flush() {
  state_->write_log([&] { state_->log->flush(); });
}

void RunOutput::end_stage(const StageResult& result) {
  flush();
  state_->run.info.results.push_back(result);
  state_->run.record_counts = state_->tally.record_counts();
  save_run_file();
  state_->tally.close_through(result.stage);
  if (const SessionSection* sessions = state_->tally.sessions_of(result.stage))
    state_->publisher.save(*sessions);
}

void RunOutput::set_server_metrics(ServerMetrics metrics) {
  if (state_->folder) state_->publisher.attempt([&] { save_server_metrics(*state_->folder, metrics); });
  state_->server_metrics = std::move(metrics);
}

RunOutcome RunOutput::finish(const Presenter& present) {
  flush();
  RunSections sections = state_->tally.sections();
  sections.server_metrics = std::move(state_->server_metrics);
  const auto whole_log = state_->log ? std::optional{state_->folder->path(log_file)} : std::nullopt;
  state_->publisher.save_all(sections, whole_log);
  present({info(), sections, whole_log, state_->publisher});
  const auto& counts = sections.summary.figures.counts;
  std::uint64_t successes = counts[metrics::Count::successes];
  if (has_only_accuracy(info())) {
    for (const metrics::Accuracy& phase : sections.accuracy) successes += phase.replies;
  }
  return {.successes = successes,
          .failures = counts[metrics::Count::failures],
          .cancelled = counts[metrics::Count::cancelled],
          .lost_output = lost_output(),
          .invalid = is_invalid(sections),
          .missed_target = missed_target(sections)};
}

void RunOutput::save_reports() {
  flush();
  state_->publisher.save_all(state_->tally.sections(), std::nullopt);
}

void RunOutput::save_run_file() {
  if (state_->folder) state_->publisher.attempt([&] { state_->save_run_file(); });
}

bool RunOutput::lost_output() const { return state_->publisher.lost_output(); }

const std::optional<RunFolder>& RunOutput::folder() const { return state_->folder; }

}  // namespace inferometer::report
