#include "engine/control/stage_watch.hpp"

#include <algorithm>

#include "metrics/goodput.hpp"
#include "metrics/intervals.hpp"
#include "metrics/targets.hpp"

namespace inferometer::engine {
namespace {

using expr::Metric;

bool is_good(const Record& record, const ReportPlan& report) {
  metrics::Goodput goodput;
  if (record.outcome == Outcome::success) goodput.add(metrics::figures_of(record), report);
  return goodput.good_requests > 0;
}

}  // namespace

void StageWatch::Budget::add(const Record& record, const ReportPlan& report) {
  const expr::Figure& figure = target.figure;
  if (figure.metric == Metric::error_rate) {
    spent += record.outcome == Outcome::failure ? 1 : 0;
  } else if (figure.metric == Metric::goodput) {
    spent += is_good(record, report) ? 0 : 1;
  } else if (record.outcome == Outcome::failure) {
    spent += metrics::limits_latency(target) && !figure.is_mean ? 1 : 0;
  } else if (const auto time = metrics::attempt_of(record).time_of(figure.metric)) {
    spent += figure.is_mean ? *time : static_cast<double>(!target.is_met_by(*time));
  }
}

bool StageWatch::Budget::is_overspent(double requests) const {
  const expr::Figure& figure = target.figure;
  if (figure.metric == Metric::goodput) return spent > (1 - target.limit) * requests + 0.5;
  if (figure.metric == Metric::error_rate) return spent > target.limit * requests + 0.5;
  if (figure.is_mean) return spent > target.limit * requests;
  // A percentile lies between two samples, and the lower one must be over the limit too.
  return spent > (1 - figure.percentile / 100) * requests + 1;
}

StageWatch::StageWatch(const Plan& plan, const StagePlan& stage, std::optional<std::uint64_t> requests)
    : plan_{plan},
      stage_{stage},
      requests_{requests},
      watches_overload_{!stage.concurrency && plan.load.on_overload != OnOverload::go_on} {
  if (plan.load.until_precise) figure_ = expr::parse_figure(plan.load.until_precise->figure);
  if (!plan.load.search) return;
  const std::vector<expr::Target> targets = metrics::targets_of(plan.report);
  for (const expr::Target& target : targets) {
    if (target.is_ceiling() != (target.figure.metric == Metric::goodput)) budgets_.push_back({target});
  }
  if (!metrics::failures_allowed_by(targets))
    budgets_.push_back({{.figure = {.metric = Metric::error_rate}, .limit = metrics::usual_failures}});
}

void StageWatch::add(const Record& record) {
  if (record.outcome == Outcome::cancelled) return;
  for (Budget& budget : budgets_) budget.add(record, plan_.report);
  if (figure_) series_.add(record);
  if (!watches_overload_ || record.outcome != Outcome::success) return;
  latency_.add(record.start, record.end - metrics::asked_at(record));
  if (!record.chunks.empty()) ttft_.add(record.start, record.chunks.front().at - metrics::asked_at(record));
}

std::optional<StopReason> StageWatch::check(const Progress& progress) {
  if (is_hopeless(progress)) return StopReason::hopeless;
  if (watches_overload_ && is_overloaded(progress)) return StopReason::overloaded;
  if (figure_ && is_precise(progress)) return StopReason::precise;
  return std::nullopt;
}

bool StageWatch::is_hopeless(const Progress& progress) const {
  auto requests = static_cast<double>(requests_.value_or(0));
  if (!requests_) {
    // Twice the pace so far is taken as the most that a timed loop will come to.
    const double done = stage_.duration ? to_seconds(progress.elapsed) / to_seconds(*stage_.duration) : 0;
    if (done < 0.1 || progress.elapsed < plan_.load.ramp_up) return false;
    requests = static_cast<double>(progress.started) * (1 + 2 * std::max(1 / done - 1, 0.0));
  }
  return std::ranges::any_of(budgets_, [&](const Budget& budget) { return budget.is_overspent(requests); });
}

bool StageWatch::is_overloaded(const Progress& progress) {
  constexpr Duration period = 500ms;
  if (progress.elapsed < (moments_.empty() ? period : moments_.back().elapsed + period)) return false;
  const std::uint64_t in_flight = progress.in_flight();
  moments_.push_back({progress.elapsed, in_flight});

  // A sound queue rises now and then, and over a long run one of these looks would take that for overload.
  if (stage_.confirms && 2 * progress.elapsed < stage_.duration) return false;
  // While a server first fills up, its waits and its requests in flight rise as they do in an overload.
  const metrics::Trend::Quarters latency = latency_.quarters();
  const bool has_filled = latency[0].count > 0 && to_seconds(progress.elapsed) >= 4 * latency[0].mean();
  const bool is_rising = 2 * in_flight > 3 * moments_[(moments_.size() - 1) / 2].in_flight;
  const bool looks_so = has_filled && is_rising &&
                        (metrics::keeps_growing(latency) || metrics::keeps_growing(ttft_.quarters()));
  overloaded_checks_ = looks_so ? overloaded_checks_ + 1 : 0;
  return overloaded_checks_ >= 3;
}

// Each look is another chance to stop on an interval that is narrow by luck, so there are few of them.
bool StageWatch::is_precise(const Progress& progress) {
  if (progress.succeeded < next_check_) return false;
  next_check_ = progress.succeeded + progress.succeeded / 5;
  const auto found = metrics::estimate(*figure_, series_.in_order());
  const auto error = found ? found->relative_error() : std::nullopt;
  precise_checks_ = error && *error <= plan_.load.until_precise->within ? precise_checks_ + 1 : 0;
  return precise_checks_ >= 2;
}

}  // namespace inferometer::engine
