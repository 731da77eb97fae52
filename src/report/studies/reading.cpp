#include "report/studies/reading.hpp"

#include <algorithm>

#include "report/answers.hpp"
#include "report/search_report.hpp"

namespace inferometer::report {
namespace {

std::vector<expr::Figure> figures_to_read(const ReportPlan& plan) {
  using enum Metric;
  std::vector<expr::Figure> figures = metrics::headline_figures();
  for (const Metric metric :
       {total_tokens_per_sec, goodput, cost_per_million_output_tokens, cost_per_million_total_tokens})
    figures.push_back({.metric = metric});
  for (const Metric metric : {prompt_tokens, output_tokens})
    figures.push_back({.metric = metric, .is_mean = true});
  for (const expr::Target& target : metrics::targets_of(plan)) {
    if (std::ranges::count(figures, target.figure) == 0) figures.push_back(target.figure);
  }
  return figures;
}

void read_load(Reading& reading, const StagePlan& plan, const Section& stage) {
  if (plan.sessions) {
    reading.load = plan.sessions->rate.value_or(static_cast<double>(plan.sessions->concurrent));
    reading.load_unit = plan.sessions->rate ? "sessions/s" : "sessions";
  } else {
    reading.load = plan.concurrency ? std::optional<double>{*plan.concurrency} : stage.requested_rate;
    reading.load_unit = plan.concurrency ? "in flight" : "req/s";
  }
}

// By the hour, a token's cost is as sure as the rate of tokens.
void bound_cost(Estimates& figures) {
  const auto rate = find_estimate(figures, {.metric = Metric::output_tokens_per_sec});
  if (!rate || rate->low <= 0 || !rate->high) return;
  for (auto& [figure, cost] : figures) {
    if (is_cost(figure.metric))
      cost = {cost.value, cost.value * rate->value / *rate->high, cost.value * rate->value / *rate->low};
  }
}

// Of a run with one stage, the summary has the whole verdict.
Reading reading_of_stage(const RunInfo& info, const Section& stage, const Section& judged) {
  Reading reading{.is_search = info.load.search.has_value(),
                  .is_predicted = info.prediction != nullptr,
                  .model = info.model,
                  .gpus = info.report.gpus,
                  .hourly_price = info.report.hourly_price,
                  .successes = stage.figures.counts[metrics::Count::successes],
                  .targets = judged.thresholds};
  read_load(reading, info.load.stages[*stage.stage], stage);
  for (const expr::Figure& figure : figures_to_read(info.report)) {
    if (const auto value = metrics::value_of(figure, stage.figures, info.report))
      reading.figures.emplace_back(figure,
                                   estimate_of(figure, info, stage).value_or(metrics::Estimate{*value}));
  }
  if (reading.hourly_price) bound_cost(reading.figures);
  for (const metrics::Reason& reason : judged.validity.reasons)
    (reason.verdict == metrics::Verdict::invalid ? reading.invalid_by : reading.warnings)
        .emplace_back(reason.code);
  if (judged.status != Status::completed && reading.invalid_by.empty())
    reading.invalid_by.emplace_back("cut_short");
  return reading;
}

Reading reading_of_search(const RunInfo& info, const RunSections& sections) {
  const metrics::SearchState& search = *sections.search;
  if (!search.best) return {.is_search = true, .problem = search_answer(info, sections)};
  const Section& best = *std::ranges::find(sections.stages, search.best->stage, &Section::stage);
  Reading reading = reading_of_stage(info, best, best);
  if (search.outcome == metrics::SearchOutcome::incomplete) {
    reading.invalid_by.emplace_back("cut_short");
  } else if (search.outcome != metrics::SearchOutcome::found) {
    reading.warnings.emplace_back(name_of(search.outcome));
  }
  return reading;
}

}  // namespace

std::optional<metrics::Estimate> find_estimate(const Estimates& estimates, const expr::Figure& figure) {
  const auto found = std::ranges::find(estimates, figure, &Estimates::value_type::first);
  return found == estimates.end() ? std::nullopt : std::optional{found->second};
}

std::vector<Reading> readings_of(const RunInfo& info, const RunSections& sections) {
  if (sections.search) return {reading_of_search(info, sections)};
  if (sections.stages.empty()) return {{.problem = "the run measured no request"}};
  if (info.load.stages.size() == 1)
    return {reading_of_stage(info, sections.stages.front(), sections.summary)};
  std::vector<Reading> readings;
  for (const Section& stage : sections.stages)
    readings.emplace_back(reading_of_stage(info, stage, stage)).stage = stage.stage;
  return readings;
}

Reading reading_of(const FileResult& result, const ReportPlan& asked) {
  const Side& side = result.side;
  Reading reading{.load = result.rate ? result.rate : result.concurrency,
                  .load_unit = result.rate ? "req/s" : "in flight",
                  .gpus = asked.gpus,
                  .successes = side.whole.successes,
                  .invalid_by = side.invalid_by};
  reading.is_predicted = side.is_predicted;
  const std::vector<expr::Figure> figures = figures_to_read(asked);
  const auto estimates = metrics::estimates_of(figures, side.whole);
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (estimates[i]) reading.figures.emplace_back(figures[i], *estimates[i]);
  }
  const std::vector<expr::Target> targets = metrics::targets_of(asked);
  const double failed =
      find_estimate(reading.figures, {.metric = Metric::error_rate}).value_or(metrics::Estimate{}).value;
  for (const expr::Target& target : targets) {
    metrics::TargetResult& own = reading.targets.emplace_back(metrics::TargetResult{.target = target});
    if (const auto found = find_estimate(reading.figures, target.figure)) own.value = found->value;
    // The file's percentiles are of the successes alone.
    if (metrics::limits_latency(target) &&
        failed > metrics::failures_allowed_by(targets).value_or(metrics::usual_failures))
      own.obstacle = metrics::Obstacle::failures;
  }
  return reading;
}

}  // namespace inferometer::report
