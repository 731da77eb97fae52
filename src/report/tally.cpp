#include "report/tally.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "metrics/request_figures.hpp"
#include "metrics/tail/causes.hpp"
#include "metrics/validity_checks.hpp"
#include "report/prediction.hpp"
#include "report/search_report.hpp"

namespace inferometer::report {
namespace {

const StageResult* result_of(const RunInfo& info, std::uint32_t stage) {
  if (stage < info.results.size() && info.results[stage].stage == stage) return &info.results[stage];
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
  if (load.type == LoadType::trace_replay || load.stages[*stage.stage].ramp) return stage.figures.due_rate();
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
  const SessionSection* ended = plan ? sessions.stage(*section.stage) : nullptr;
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

// What the parts of one grouping were served in a stage.
struct PartRates {
  double successes = 0, rate = 0;
  bool fell_behind = false;

  void add(const metrics::Figures& part) {
    successes += static_cast<double>(part.counts[metrics::Count::successes]);
    rate += part.request_rate().value_or(0);
    fell_behind = fell_behind || part.pace.fell_behind;
  }
};

// The others hide the queue of one replica, and the stage then seems to have served all that it was sent.
void follow_slow_parts(metrics::Figures& stage, std::span<const PartRates> by_grouping) {
  if (stage.pace.fell_behind) return;
  for (const auto& [successes, rate, fell_behind] : by_grouping) {
    if (fell_behind && successes / rate > stage.pace.seconds)
      stage.pace = {stage.pace.basis, successes / rate, true};
  }
}

Intervals intervals_of(std::span<const metrics::Attempt> attempts, const LoadPlan& load) {
  Intervals intervals;
  for (const expr::Figure& figure : metrics::headline_figures()) {
    if (const auto found = metrics::estimate(figure, attempts))
      intervals.headline.emplace_back(figure, *found);
  }
  if (!load.until_precise) return intervals;
  if (const auto found = metrics::estimate(expr::parse_figure(load.until_precise->figure), attempts))
    intervals.precision = found->relative_error();
  return intervals;
}

Section part_section(const Section& whole, const Part& part, metrics::Figures figures) {
  Section section{.stage = whole.stage,
                  .part = part,
                  .status = whole.status,
                  .figures = std::move(figures),
                  .requested_rate = whole.requested_rate,
                  .client = whole.client,
                  .stop_reason = whole.stop_reason};
  if (section.requested_rate) {
    *section.requested_rate *=
        static_cast<double>(section.figures.requests()) / static_cast<double>(whole.figures.requests());
  }
  return section;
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

Tally::Tally(const RunInfo& info, Listener listener, std::size_t part_bytes)
    : info_{info},
      listener_{std::move(listener)},
      part_bytes_{part_bytes},
      targets_{metrics::targets_of(info.report)},
      percentiles_{info.report.percentiles},
      record_counts_(info.load.stages.size()) {
  percentiles_.insert(percentiles_.end(), curve_percentiles.begin(), curve_percentiles.end());
  percentiles_.insert(percentiles_.end(), {1, 5});  // The tail of a speed.
  for (const expr::Target& target : targets_) percentiles_.push_back(target.figure.percentile);
  closed_.reserve(info.load.stages.size());
  std::ranges::sort(percentiles_);
  percentiles_.erase(std::ranges::unique(percentiles_).begin(), percentiles_.end());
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
  if (number < stages_closed_) return;
  const bool succeeded = record.outcome == Outcome::success;
  const RequestFigures request = succeeded ? metrics::figures_of(record) : RequestFigures{};
  shapes_.timeline.add(record, request);
  sessions_.add(record);
  turn_accuracy_.add(record);
  const bool counts = !info_.report.window || info_.report.window->holds(record.end);
  const metrics::Sighting prompt =
      counts && record.prompt_hash ? repeats_.add(*record.prompt_hash) : metrics::Sighting{};
  const auto add_to = [&](Gathered& gathered) {
    counts ? gathered.add(record, request, prompt) : gathered.group.add_outside(record);
  };
  Stage& stage = open_.try_emplace(number, info_.report, part_bytes_).first->second;
  add_to(stage.all);
  for (std::size_t i = 0; i < groupings.size(); ++i) {
    const std::string& name = record.tags.*groupings[i].tag;
    if (name.empty()) continue;
    add_to(stage.parts.at(i, groupings[i].is_from_replies ? bounded_name(name) : std::string_view{name},
                          info_.report));
    stage.parts.grew_by(256 + sizeof(double) * record.chunks.size());
  }
  if (!counts) return;
  stage.sampler.add(record, request);
  tails_.slowest.add(record, request);
  if (!succeeded) return;
  shapes_.prompts.add(request.prompt_tokens);
  shapes_.outputs.add(request.output_tokens);
}

std::string_view Tally::bounded_name(const std::string& name) {
  if (names_from_replies_.size() < max_named_parts) names_from_replies_.insert(name);
  return names_from_replies_.contains(name) ? std::string_view{name} : other_parts;
}

void Tally::Gathered::add(const Record& record, const RequestFigures& request, metrics::Sighting prompt) {
  group.add(record, request, prompt);
  series.add(record);
  if (record.outcome != Outcome::success) return;
  latency.add(record.start, record.end - metrics::asked_at(record));
  if (!record.chunks.empty()) ttft.add(record.start, record.chunks.front().at - metrics::asked_at(record));
}

std::vector<metrics::Bulk*> Tally::Gathered::bulk() {
  std::vector<metrics::Bulk*> all = group.bulk();
  all.push_back(&series);
  return all;
}

void Tally::close_through(std::uint32_t stage) {
  while (stages_closed_ <= stage && stages_closed_ < info_.load.stages.size()) {
    const std::uint32_t number = stages_closed_++;
    sessions_.close(number, percentiles_);
    if (const auto open = open_.extract(number)) close(number, open.mapped());
  }
}

const Section* Tally::stage(std::uint32_t number) const {
  const auto found =
      std::ranges::lower_bound(closed_, number, {}, [](const Section& one) { return *one.stage; });
  return found != closed_.end() && found->stage == number ? &*found : nullptr;
}

void Tally::close(std::uint32_t number, Stage& stage) {
  whole_.merge(stage.all.group);
  ++stages_merged_;
  if (!stage.all.group.has_requests()) {
    close_parts(stage, nullptr);
    return;
  }
  tails_.stages.push_back(metrics::tail::find_causes(number, stage.sampler.finish()));
  Section section = stage_section(number, stage.all);
  stage.all = Gathered{info_.report};  // The parts need the room.
  close_parts(stage, &section);
  conclude(section);
  add_pace(pace_, section.figures.pace);
  parts_.each([&](RunPart& part) {
    add_pace(part.pace, std::exchange(part.closing_pace, std::nullopt).value_or(section.figures.pace));
  });
  if (listener_) listener_(section);
  if (!info_.load.stages[number].confirms) section.attempts.reset();
  closed_.push_back(std::move(section));
}

Section Tally::stage_section(std::uint32_t number, const Gathered& all) {
  std::vector<double> percentiles = percentiles_;
  for (const expr::Target& target : targets_) {
    const double percentile = metrics::percentile_for(target, all.group.count(metrics::Count::successes),
                                                      all.group.count(metrics::Count::failures));
    if (percentile <= 100) percentiles.push_back(percentile);
  }
  Section section{
      .stage = number, .status = status_of(info_, number), .figures = all.group.figures(percentiles)};
  section.attempts = std::make_shared<const std::vector<metrics::Attempt>>(all.series.in_order());
  if (info_.prediction) section.busiest = busiest_stretch(*section.attempts, section.figures.requests());
  find_pace(info_, section, *section.attempts, sessions_);
  if (auto& replies = section.figures.structured) replies->uses = schema_uses_.close(number, percentiles_);
  section.requested_rate = requested_rate(info_.load, section);
  const StageResult* result = result_of(info_, number);
  if (result) {
    section.client = use_in(*result);
    section.stop_reason = result->stop_reason;
    if (!info_.report.window) section.peak_in_flight = result->peak_in_flight;
  }
  section.validity = metrics::judge_stage({info_, info_.load.stages[number], result, section.figures,
                                           all.ttft.quarters(), all.latency.quarters()});
  return section;
}

// `section` is null if the stage has no request in the report's window.
void Tally::close_parts(Stage& stage, Section* section) {
  std::array<PartRates, groupings.size()> rates;
  stage.parts.each_whole([&](const Part& part, Gathered& gathered) {
    RunPart& of_run = parts_.at(part.grouping, part.name, info_.report, pace_);
    of_run.group.merge(gathered.group);
    parts_.grew_by(metrics::Shelf::bytes_of(gathered.group.bulk()));
    if (section == nullptr || !gathered.group.has_requests()) return;

    const Section own = stage_part(*section, part, gathered);
    if (!groupings[part.grouping].is_from_replies) {
      metrics::follow_part(section->validity,
                           fmt::format("{} {}", groupings[part.grouping].heading, excerpt(part.name, 100)),
                           own.validity, own.figures.attempts());
      rates.at(part.grouping).add(own.figures);
    }
    of_run.closing_pace = own.figures.pace;
    of_run.judge.add(*own.stage, own.validity);
    if (info_.load.search) of_run.points[*own.stage] = own.validity;
    if (listener_ && wants_file(part)) listener_(own);
  });
  if (section != nullptr) follow_slow_parts(section->figures, rates);
}

// Adds what its parts have a say in.
void Tally::conclude(Section& section) const {
  section.thresholds = metrics::check_targets(targets_, section.figures, info_.report);
  // A search ends points early itself, and judges them by the reason.
  if (!info_.load.search) add_obstacles(section);
  // A window lacks the requests that were still running at its end, which a steady state would need.
  if (!info_.report.window && !section.validity.has("overloaded")) {
    section.steady_state =
        metrics::steady_state_of(*section.attempts, section.figures, info_.load.ramp_up, percentiles_);
  }
  section.intervals = intervals_of(*section.attempts, info_.load);
}

Section Tally::stage_part(const Section& stage, const Part& part, const Gathered& gathered) const {
  constexpr std::array for_verdict{50.0};
  const auto percentiles = wants_file(part) ? std::span{percentiles_} : std::span<const double>{for_verdict};
  Section section = part_section(stage, part, gathered.group.figures(percentiles));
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

bool Tally::wants_file(const Part& stage_part) const {
  return (info_.report.*groupings[stage_part.grouping].switches).per_stage;
}

RunSections Tally::sections() {
  close_through(UINT32_MAX);
  RunSections sections{.shapes = shapes_, .summary = summary(), .stages = std::exchange(closed_, {})};
  sections.tails = std::move(tails_);
  sections.accuracy = accuracy_.phases();
  if (const auto turns = turn_accuracy_.result()) sections.accuracy.insert(sections.accuracy.begin(), *turns);
  sections.sessions = sessions_.sections(percentiles_);
  if (info_.load.search) conclude_search(info_, sections);
  parts_.each_whole([&](const Part& part, const RunPart& gathered) {
    if (gathered.group.has_requests()) sections.parts.push_back(run_part(sections, part, gathered));
  });
  return sections;
}

Section Tally::run_part(const RunSections& run, const Part& part, const RunPart& gathered) const {
  Section section = part_section(run.summary, part, gathered.group.figures(percentiles_));
  section.figures.pace = gathered.pace;
  metrics::RunJudge judge = gathered.judge;
  if (run.search && run.search->best) {
    judge = {};
    if (const auto best = gathered.points.find(run.search->best->stage); best != gathered.points.end())
      judge.add(best->first, best->second);
  }
  section.validity = judge.verdict(info_, section.status);
  metrics::name_lost_shards(info_, section.validity);
  return section;
}

Section Tally::summary() const {
  const std::vector<Section>& stages = closed_;
  Section section{.status = run_status(info_), .client = total_use(stages)};
  section.figures =
      stages_merged_ == 1 && !stages.empty() ? stages.front().figures : whole_.figures(percentiles_);
  if (!info_.report.window) section.figures.pace = pace_;
  if (auto& replies = section.figures.structured) replies->uses = schema_uses_.of_run(percentiles_);
  metrics::RunJudge judge;
  for (const Section& stage : stages) {
    judge.add(*stage.stage, stage.validity);
    if (stage.busiest && stage.busiest->in_flight >= section.busiest.value_or(Stretch{}).in_flight)
      section.busiest = stage.busiest;
    if (section.client) section.peak_in_flight = std::max(section.peak_in_flight, stage.peak_in_flight);
  }
  if (has_only_accuracy(info_)) {
    const bool was_stopped = std::ranges::any_of(accuracy_.phases(), &metrics::Accuracy::not_sent);
    section.status = was_stopped ? Status::interrupted : Status::completed;
  } else {
    section.validity = judge.verdict(info_, section.status);
  }
  metrics::name_lost_shards(info_, section.validity);
  // A search goes past its targets on purpose.
  if (!info_.load.search) section.thresholds = thresholds_over(stages, targets_);
  add_obstacles(section);
  if (stages.size() == 1) {
    section.stop_reason = stages.front().stop_reason;
    section.intervals = stages.front().intervals;
    section.steady_state = stages.front().steady_state;
  }
  if (info_.load.warmup) {
    section.warmup = warmup_;
    section.warmup->salted = info_.load.warmup->salt;
  }
  return section;
}

}  // namespace inferometer::report
