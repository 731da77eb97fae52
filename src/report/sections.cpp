#include "report/sections.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "metrics/request_figures.hpp"
#include "metrics/shard_checks.hpp"
#include "report/search_report.hpp"

namespace inferometer::report {
namespace {

const StageResult* result_of(const RunInfo& info, std::uint32_t stage) {
  const auto found = std::ranges::find(info.results, stage, &StageResult::stage);
  return found == info.results.end() ? nullptr : &*found;
}

Status status_of(const RunInfo& info, std::uint32_t stage) {
  const StageResult* result = result_of(info, stage);
  return result ? result->status : Status::interrupted;
}

// That of the first stage that did not complete.
Status run_status(const RunInfo& info) {
  if (info.load.stages.empty()) return Status::interrupted;  // In a sweep's probe.
  for (std::uint32_t stage = 0; stage < info.load.stages.size(); ++stage) {
    if (const Status status = status_of(info, stage); status != Status::completed) return status;
  }
  return Status::completed;
}

std::optional<ClientUse> total_use(const std::vector<Section>& stages) {
  if (stages.empty()) return std::nullopt;
  ClientUse total;
  for (const Section& stage : stages) {
    if (!stage.client) return std::nullopt;
    total.cpu_seconds += stage.client->cpu_seconds;
    total.elapsed_seconds += stage.client->elapsed_seconds;
    total.threads = std::max(total.threads, stage.client->threads);
    total.busiest_thread_share = std::max(total.busiest_thread_share, stage.client->busiest_thread_share);
  }
  return total;
}

ClientUse use_in(const StageResult& result) {
  ClientUse use{to_seconds(result.cpu), to_seconds(result.end - result.start), result.threads};
  if (result.busiest_thread_cpu && use.elapsed_seconds > 0) {
    use.busiest_thread_share = to_seconds(*result.busiest_thread_cpu) / use.elapsed_seconds;
  }
  return use;
}

std::optional<double> requested_rate(const LoadPlan& load, const Section& stage) {
  if (load.type == LoadType::concurrent) return std::nullopt;
  if (load.type == LoadType::trace_replay) return stage.figures.due_rate();
  return load.stages[*stage.stage].rate;
}

std::vector<metrics::TargetResult> thresholds_of(const Section& section,
                                                 std::span<const expr::Target> targets, const RunInfo& info) {
  std::vector<metrics::TargetResult> results = metrics::check_targets(targets, section.figures, info.report);
  // A search ends points early itself, and judges them by the reason.
  for (metrics::TargetResult& result : results)
    result.cut_short = section.status != Status::completed && !info.load.search;
  return results;
}

}  // namespace

std::optional<double> ClientUse::cores() const {
  if (elapsed_seconds <= 0) return std::nullopt;
  return cpu_seconds / elapsed_seconds;
}

bool missed_target(const RunSections& sections) {
  if (std::ranges::any_of(sections.accuracy, &metrics::Accuracy::missed_minimum)) return true;
  const auto& search = sections.search;
  if (search) return !search->best || search->outcome == metrics::SearchOutcome::incomplete;
  return !metrics::all_passed(sections.summary.thresholds);
}

Tally::Tally(const RunInfo& info)
    : info_{info},
      targets_{metrics::targets_of(info.report)},
      percentiles_{info.report.percentiles},
      record_counts_(info.load.stages.size()) {
  percentiles_.insert(percentiles_.end(), curve_percentiles.begin(), curve_percentiles.end());
  for (const expr::Target& target : targets_) percentiles_.push_back(target.figure.percentile);
}

void Tally::add(const Record& record) {
  if (record.id.phase == Phase::accuracy) {
    accuracy_.add(record);
    return;
  }
  schema_uses_.add(record, !info_.report.window || info_.report.window->holds(record.end));
  if (record.id.phase == Phase::probe) return;
  if (record.id.phase == Phase::warmup) {
    ++warmup_.sent;
    if (record.outcome == Outcome::failure) ++warmup_.failed;
    if (record.outcome == Outcome::cancelled) ++warmup_.cancelled;
    return;
  }
  const std::uint32_t number = record.id.stage;
  record_counts_.resize(info_.load.stages.size());
  if (number >= record_counts_.size()) throw Error{fmt::format("the run has no stage {}", number)};
  ++record_counts_[number];
  shapes_.timeline.add(record);
  sessions_.add(record);
  turn_accuracy_.add(record);
  const bool counts = !info_.report.window || info_.report.window->holds(record.end);
  const metrics::Sighting prompt =
      counts && record.prompt_hash ? repeats_.add(*record.prompt_hash) : metrics::Sighting{};
  const auto add_to = [&](metrics::Group& group) {
    counts ? group.add(record, prompt) : group.add_outside(record);
  };
  Stage& stage = stages_.try_emplace(number, info_.report).first->second;
  add_to(stage.all);
  for (std::size_t i = 0; i < groupings.size(); ++i) {
    const std::string& name = record.tags.*groupings[i].tag;
    if (!name.empty()) add_to(stage.parts.try_emplace({i, name}, info_.report).first->second);
  }
  if (!counts) return;
  stage.series.add(record);
  if (record.outcome != Outcome::success) return;
  const metrics::RequestFigures request = metrics::figures_of(record);
  shapes_.prompts.add(request.prompt_tokens);
  shapes_.outputs.add(request.output_tokens);
  stage.latency.add(record.start, record.end - metrics::asked_at(record));
  if (!record.chunks.empty())
    stage.ttft.add(record.start, record.chunks.front().at - metrics::asked_at(record));
}

std::optional<Section> Tally::stage(std::uint32_t number) const {
  const auto found = stages_.find(number);
  if (found == stages_.end() || !found->second.all.has_requests()) return std::nullopt;
  const Stage& gathered = found->second;
  Section section{.stage = number, .status = status_of(info_, number)};
  section.figures = gathered.all.figures(percentiles_);
  section.thresholds = thresholds_of(section, targets_, info_);
  if (auto& replies = section.figures.structured) replies->uses = schema_uses_.figures(number, percentiles_);
  section.requested_rate = requested_rate(info_.load, section);
  const StageResult* result = result_of(info_, number);
  if (result) {
    section.client = use_in(*result);
    section.stop_reason = result->stop_reason;
    if (!info_.report.window) section.peak_in_flight = result->peak_in_flight;
  }
  section.validity = metrics::judge_stage({info_, info_.load.stages[number], result, section.figures,
                                           gathered.ttft.quarters(), gathered.latency.quarters()});
  section.attempts = std::make_shared<const std::vector<metrics::Attempt>>(gathered.series.in_order());
  // A window lacks the requests that were still running at its end, which a steady state would need.
  if (!info_.report.window &&
      std::ranges::count(section.validity.reasons, "overloaded", &metrics::Reason::code) == 0) {
    section.steady_state =
        metrics::steady_state_of(*section.attempts, section.figures, info_.load.ramp_up, percentiles_);
  }
  return section;
}

std::vector<Section> Tally::parts_of(const Section& stage) const {
  std::vector<Section> parts;
  for (const auto& [part, group] : stages_.at(*stage.stage).parts) {
    if (group.has_requests() && (info_.report.*groupings[part.grouping].switches).per_stage)
      parts.push_back(part_section(stage, part, group));
  }
  return parts;
}

RunSections Tally::sections() const {
  RunSections sections{.shapes = shapes_};
  std::map<Part, metrics::Group> parts;
  for (const auto& [number, gathered] : stages_) {
    for (const auto& [part, group] : gathered.parts)
      parts.try_emplace(part, info_.report).first->second.merge(group);
    if (!gathered.all.has_requests()) continue;
    sections.stages.push_back(*stage(number));
    for (Section& part : parts_of(sections.stages.back())) sections.stage_parts.push_back(std::move(part));
  }
  sections.summary = summary(sections.stages);
  sections.accuracy = accuracy_.phases();
  if (const auto turns = turn_accuracy_.result()) sections.accuracy.insert(sections.accuracy.begin(), *turns);
  sections.sessions = sessions_.sections(percentiles_);
  if (info_.load.search) conclude_search(info_, sections);
  for (const auto& [part, group] : parts) {
    if (group.has_requests()) sections.parts.push_back(part_section(sections.summary, part, group));
  }
  return sections;
}

Section Tally::summary(const std::vector<Section>& stages) const {
  Section section{.status = run_status(info_), .client = total_use(stages)};
  metrics::Group all{info_.report};
  for (const auto& [number, gathered] : stages_) all.merge(gathered.all);
  section.figures = all.figures(percentiles_);
  // A search goes past its targets on purpose.
  if (!info_.load.search) section.thresholds = thresholds_of(section, targets_, info_);
  if (auto& replies = section.figures.structured) replies->uses = schema_uses_.figures({}, percentiles_);
  std::vector<metrics::JudgedStage> judged;
  for (const Section& stage : stages) {
    judged.push_back({*stage.stage, &stage.validity});
    if (section.client) section.peak_in_flight = std::max(section.peak_in_flight, stage.peak_in_flight);
  }
  if (has_only_accuracy(info_)) {
    const bool was_stopped = std::ranges::any_of(accuracy_.phases(), &metrics::Accuracy::not_sent);
    section.status = was_stopped ? Status::interrupted : Status::completed;
  } else {
    section.validity = metrics::judge_run(info_, section.status, judged);
  }
  metrics::name_lost_shards(info_, section.validity);
  if (stages.size() == 1) {
    section.stop_reason = stages.front().stop_reason;
    section.attempts = stages.front().attempts;
    section.steady_state = stages.front().steady_state;
  }
  if (info_.load.warmup) {
    section.warmup = warmup_;
    section.warmup->salted = info_.load.warmup->salt;
  }
  return section;
}

Section Tally::part_section(const Section& whole, const Part& part, const metrics::Group& group) const {
  Section section = whole;
  section.part = part;
  section.figures = group.figures(percentiles_);
  section.thresholds.clear();
  section.attempts.reset();
  section.steady_state.reset();
  section.peak_in_flight.reset();
  section.warmup.reset();
  if (section.requested_rate) {
    *section.requested_rate *=
        static_cast<double>(section.figures.requests()) / static_cast<double>(whole.figures.requests());
  }
  return section;
}

}  // namespace inferometer::report
