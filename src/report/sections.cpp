#include "report/sections.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "metrics/request_figures.hpp"
#include "metrics/validity_checks.hpp"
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
    total.io_backend = joined(total.io_backend, stage.client->io_backend);
    total.threads = std::max(total.threads, stage.client->threads);
    total.busiest_thread_share = std::max(total.busiest_thread_share, stage.client->busiest_thread_share);
  }
  return total;
}

ClientUse use_in(const StageResult& result) {
  ClientUse use{to_seconds(result.cpu), to_seconds(result.end - result.start), result.threads};
  use.io_backend = result.io_backend;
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

metrics::Sending sending_of(const RunInfo& info, const Section& section, const SessionTally& sessions) {
  using metrics::Count;
  const metrics::Figures& figures = section.figures;
  metrics::Sending sending{
      .on_schedule = info.load.type != LoadType::concurrent && !info.has_sessions &&
                     figures.samples(metrics::Quantity::held_delay) * 100 <= figures.requests(),
      .was_cut = result_of(info, *section.stage) == nullptr ||
                 figures.counts[Count::cancelled] > figures.counts[Count::cancelled_on_purpose],
      .ramp_up = info.load.ramp_up};
  const StagePlan& stage = info.load.stages[*section.stage];
  const StageResult* result = result_of(info, *section.stage);
  if (stage.concurrency && !stage.num_requests && result != nullptr &&
      result->end - result->start >= stage.duration && result->stop_reason != StopReason::precise)
    sending.length = stage.duration;
  const auto& plan = stage.sessions;
  const auto ended = plan ? sessions.stage(*section.stage, std::array{50.0}) : std::nullopt;
  if (const auto lengths = ended ? ended->figures.stats[metrics::SessionQuantity::duration] : std::nullopt) {
    if (plan->rate)
      sending.ramp_up += from_seconds(std::clamp(lengths->percentiles.at(50), 0.0, max_seconds));
    sending.drain = from_seconds(std::clamp(lengths->max, 0.0, max_seconds));
  }
  return sending;
}

// A window that the user chose is taken whole.
void find_pace(const RunInfo& info, Section& section, std::span<const metrics::Attempt> attempts,
               const SessionTally& sessions) {
  metrics::Figures& figures = section.figures;
  if (info.report.window) return;
  figures.pace =
      metrics::sustained_pace(attempts, figures, sending_of(info, section, sessions)).value_or(figures.pace);
}

void add_pace(metrics::Pace& sum, const metrics::Pace& stage) {
  sum.basis = sum.seconds == 0 || sum.basis == stage.basis ? stage.basis : metrics::RateBasis::mixed;
  sum.seconds += stage.seconds;
}

// The others hide the queue of one replica, and the stage then seems to have served all that it was sent.
void follow_slow_parts(metrics::Figures& stage, std::span<const Section> parts) {
  if (stage.pace.fell_behind) return;
  for (std::size_t grouping = 0; grouping < groupings.size(); ++grouping) {
    double successes = 0;
    double rate = 0;
    bool fell_behind = false;
    for (const Section& part : parts) {
      if (part.part->grouping != grouping) continue;
      successes += static_cast<double>(part.figures.counts[metrics::Count::successes]);
      rate += part.figures.request_rate().value_or(0);
      fell_behind = fell_behind || part.figures.pace.fell_behind;
    }
    if (fell_behind && successes / rate > stage.pace.seconds)
      stage.pace = {stage.pace.basis, successes / rate, true};
  }
}

void add_obstacles(Section& section) {
  for (metrics::TargetResult& result : section.thresholds) {
    if (section.status != Status::completed) result.obstacle = metrics::Obstacle::cut_short;
    if (!result.obstacle && section.validity.verdict() == metrics::Verdict::invalid)
      result.obstacle = metrics::Obstacle::invalid;
  }
}

// Pooled, a long light stage would hide a failing one.
std::vector<metrics::TargetResult> thresholds_over(std::span<const Section> stages,
                                                   std::span<const expr::Target> targets) {
  std::vector<metrics::TargetResult> deciding;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    std::vector<metrics::TargetResult> results;
    for (const Section& stage : stages)
      results.emplace_back(stage.thresholds[i]).stage = stages.size() > 1 ? stage.stage : std::nullopt;
    deciding.push_back(stages.empty() ? metrics::TargetResult{.target = targets[i]}
                                      : metrics::deciding_result(results));
  }
  return deciding;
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
  percentiles_.insert(percentiles_.end(), {1, 5});  // The tail of a speed.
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
  const auto add_to = [&](Gathered& gathered) {
    counts ? gathered.add(record, prompt) : gathered.group.add_outside(record);
  };
  Stage& stage = stages_.try_emplace(number, info_.report).first->second;
  add_to(stage.all);
  for (std::size_t i = 0; i < groupings.size(); ++i) {
    const std::string& name = record.tags.*groupings[i].tag;
    if (!name.empty()) add_to(stage.parts.try_emplace({i, name}, info_.report).first->second);
  }
  if (!counts || record.outcome != Outcome::success) return;
  const RequestFigures request = metrics::figures_of(record);
  shapes_.prompts.add(request.prompt_tokens);
  shapes_.outputs.add(request.output_tokens);
}

void Tally::Gathered::add(const Record& record, metrics::Sighting prompt) {
  group.add(record, prompt);
  series.add(record);
  if (record.outcome != Outcome::success) return;
  latency.add(record.start, record.end - metrics::asked_at(record));
  if (!record.chunks.empty()) ttft.add(record.start, record.chunks.front().at - metrics::asked_at(record));
}

std::optional<Section> Tally::stage(std::uint32_t number) const {
  const auto found = stages_.find(number);
  if (found == stages_.end() || !found->second.all.group.has_requests()) return std::nullopt;
  return stage_sections(number).whole;
}

Tally::StageSections Tally::stage_sections(std::uint32_t number) const {
  const Gathered& all = stages_.at(number).all;
  std::vector<double> percentiles = percentiles_;
  for (const expr::Target& target : targets_) {
    const double percentile = metrics::percentile_for(target, all.group.count(metrics::Count::successes),
                                                      all.group.count(metrics::Count::failures));
    if (percentile <= 100) percentiles.push_back(percentile);
  }
  Section section{
      .stage = number, .status = status_of(info_, number), .figures = all.group.figures(percentiles)};
  section.attempts = std::make_shared<const std::vector<metrics::Attempt>>(all.series.in_order());
  find_pace(info_, section, *section.attempts, sessions_);
  if (auto& replies = section.figures.structured) replies->uses = schema_uses_.figures(number, percentiles_);
  section.requested_rate = requested_rate(info_.load, section);
  const StageResult* result = result_of(info_, number);
  if (result) {
    section.client = use_in(*result);
    section.stop_reason = result->stop_reason;
    if (!info_.report.window) section.peak_in_flight = result->peak_in_flight;
  }
  section.validity = metrics::judge_stage({info_, info_.load.stages[number], result, section.figures,
                                           all.ttft.quarters(), all.latency.quarters()});

  std::vector<Section> parts;
  for (const auto& [part, gathered] : stages_.at(number).parts) {
    if (!gathered.group.has_requests()) continue;
    const Section& own = parts.emplace_back(stage_part(section, part, gathered));
    metrics::follow_part(section.validity,
                         fmt::format("{} {}", groupings[part.grouping].heading, excerpt(part.name, 100)),
                         own.validity, own.figures.attempts());
  }
  follow_slow_parts(section.figures, parts);
  section.thresholds = metrics::check_targets(targets_, section.figures, info_.report);
  // A search ends points early itself, and judges them by the reason.
  if (!info_.load.search) add_obstacles(section);
  // A window lacks the requests that were still running at its end, which a steady state would need.
  if (!info_.report.window && !section.validity.has("overloaded")) {
    section.steady_state =
        metrics::steady_state_of(*section.attempts, section.figures, info_.load.ramp_up, percentiles_);
  }
  return {std::move(section), std::move(parts)};
}

Section Tally::stage_part(const Section& stage, const Part& part, const Gathered& gathered) const {
  Section section = part_section(stage, part, gathered.group);
  section.validity = metrics::judge_part(
      {info_, info_.load.stages[*stage.stage], result_of(info_, *stage.stage), section.figures,
       gathered.ttft.quarters(), gathered.latency.quarters(), /*is_part=*/true},
      stage.validity);
  // Parts that are served side by side share their time, so that their rates add up to the stage's.
  const bool has_queue = stage.figures.pace.fell_behind || section.validity.has("overloaded");
  if (has_queue) find_pace(info_, section, gathered.series.in_order(), sessions_);
  if (section.figures.pace.basis != metrics::RateBasis::sustained) section.figures.pace = stage.figures.pace;
  return section;
}

bool Tally::wants_file(const Section& stage_part) const {
  return (info_.report.*groupings[stage_part.part->grouping].switches).per_stage;
}

std::vector<Section> Tally::parts_of(const Section& stage) const {
  if (stages_.at(*stage.stage).parts.empty()) return {};
  std::vector<Section> parts = stage_sections(*stage.stage).parts;
  std::erase_if(parts, [&](const Section& part) { return !wants_file(part); });
  return parts;
}

RunSections Tally::sections() const {
  RunSections sections{.shapes = shapes_};
  std::map<Part, std::vector<Section>> parts;
  for (const auto& [number, gathered] : stages_) {
    if (!gathered.all.group.has_requests()) continue;
    StageSections stage = stage_sections(number);
    sections.stages.push_back(std::move(stage.whole));
    for (const Section& part : stage.parts) {
      parts[*part.part].push_back(part);
      if (wants_file(part)) sections.stage_parts.push_back(part);
    }
  }
  sections.summary = summary(sections.stages);
  sections.accuracy = accuracy_.phases();
  if (const auto turns = turn_accuracy_.result()) sections.accuracy.insert(sections.accuracy.begin(), *turns);
  sections.sessions = sessions_.sections(percentiles_);
  if (info_.load.search) conclude_search(info_, sections);
  for (const auto& [part, in_stages] : parts) sections.parts.push_back(run_part(sections, part, in_stages));
  return sections;
}

Section Tally::run_part(const RunSections& run, const Part& part, std::span<const Section> in_stages) const {
  metrics::Group group{info_.report};
  for (const auto& [number, stage] : stages_) {
    if (const auto found = stage.parts.find(part); found != stage.parts.end())
      group.merge(found->second.group);
  }
  Section section = part_section(run.summary, part, group);
  section.figures.pace = {};
  std::vector<metrics::JudgedStage> judged;
  for (const Section& stage : run.stages) {
    const auto own = std::ranges::find(in_stages, stage.stage, &Section::stage);
    add_pace(section.figures.pace, (own == in_stages.end() ? stage : *own).figures.pace);
    const bool counts = !run.search || !run.search->best || run.search->best->stage == stage.stage;
    if (counts && own != in_stages.end()) judged.push_back({*stage.stage, &own->validity});
  }
  section.validity = metrics::judge_run(info_, section.status, judged);
  metrics::name_lost_shards(info_, section.validity);
  return section;
}

Section Tally::summary(const std::vector<Section>& stages) const {
  Section section{.status = run_status(info_), .client = total_use(stages)};
  metrics::Group all{info_.report};
  for (const auto& [number, gathered] : stages_) all.merge(gathered.all.group);
  section.figures = all.figures(percentiles_);
  if (!info_.report.window) section.figures.pace = {};
  if (auto& replies = section.figures.structured) replies->uses = schema_uses_.figures({}, percentiles_);
  std::vector<metrics::JudgedStage> judged;
  for (const Section& stage : stages) {
    judged.push_back({*stage.stage, &stage.validity});
    if (!info_.report.window) add_pace(section.figures.pace, stage.figures.pace);
    if (section.client) section.peak_in_flight = std::max(section.peak_in_flight, stage.peak_in_flight);
  }
  if (has_only_accuracy(info_)) {
    const bool was_stopped = std::ranges::any_of(accuracy_.phases(), &metrics::Accuracy::not_sent);
    section.status = was_stopped ? Status::interrupted : Status::completed;
  } else {
    section.validity = metrics::judge_run(info_, section.status, judged);
  }
  metrics::name_lost_shards(info_, section.validity);
  // A search goes past its targets on purpose.
  if (!info_.load.search) section.thresholds = thresholds_over(stages, targets_);
  add_obstacles(section);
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
