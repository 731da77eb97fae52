#include "metrics/change.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <memory>
#include <numeric>

#include "metrics/between_runs.hpp"
#include "metrics/figures.hpp"

namespace inferometer::metrics {
namespace {

using expr::Figure;

constexpr double infinity = std::numeric_limits<double>::infinity();

// A distribution's percentiles between and beyond those that are known, as if it were lognormal in pieces.
class Curve {
 public:
  explicit Curve(const Spread& spread) {
    for (const auto& [percentile, value] : spread.percentiles) {
      if (percentile >= 0.001 && percentile <= 99.999 && value > 0)
        knots_[normal_score(percentile / 100)] = std::log(value);
    }
  }

  bool is_known() const { return knots_.size() >= 2; }

  double at(double share) const {
    const double score = normal_score(share);
    auto above = knots_.upper_bound(score);
    if (above == knots_.begin()) ++above;
    if (above == knots_.end()) --above;
    const auto below = std::prev(above);
    return std::exp(
        std::lerp(below->second, above->second, (score - below->first) / (above->first - below->first)));
  }

  double deviation(double mean) const {
    constexpr int steps = 500;
    double squares = 0;
    for (int step = 0; step < steps; ++step) squares += std::pow(at((step + 0.5) / steps) - mean, 2);
    return std::sqrt(squares / steps);
  }

 private:
  std::map<double, double> knots_;
};

std::optional<double> stated(const Figure& figure, const Spread& spread) {
  if (figure.is_mean) return spread.mean;
  const double* found = spread.percentiles.find(figure.percentile);
  return found != nullptr ? std::optional{*found} : std::nullopt;
}

std::optional<double> stated(const Figure& figure, const Results& results, bool sustained) {
  const Rates& rates = sustained ? *results.sustained : results.whole_run;
  if (figure.metric == Metric::requests_per_sec) return rates.requests;
  if (figure.metric == Metric::output_tokens_per_sec) return rates.output_tokens;
  if (figure.metric == Metric::error_rate) {
    const auto failures = static_cast<double>(results.failures.value_or(0));
    const double attempts = static_cast<double>(results.successes) + failures;
    return results.failures && attempts > 0 ? std::optional{failures / attempts} : std::nullopt;
  }
  const auto spread = results.times.find(figure.metric);
  return spread == results.times.end() ? std::nullopt : stated(figure, spread->second);
}

Estimate independent_estimate(const Figure& figure, double value, const Results& results, double confidence) {
  const auto count = static_cast<double>(results.successes);
  if (figure.metric == Metric::error_rate)
    return share_estimate(value, count + static_cast<double>(*results.failures), confidence);
  if (count < 10) return {value};
  const double score = normal_score((1 + confidence) / 2) / std::sqrt(count);
  const auto around = [&](double deviation) { return with_margin(value, score * deviation); };
  if (is_rate(figure.metric)) return around(value);  // As for a Poisson count.

  const Spread& spread = results.times.at(figure.metric);
  const Curve curve{spread};
  if (figure.is_mean && spread.deviation) return around(*spread.deviation);
  if (!curve.is_known()) return {value};
  if (figure.is_mean) return around(curve.deviation(value));
  const double share = figure.percentile / 100;
  const double margin = score * std::sqrt(share * (1 - share));
  Estimate result{value};
  if ((share - margin) * count >= 1) result.low = std::min(curve.at(share - margin), value);
  if ((1 - share - margin) * count >= 1) result.high = std::max(curve.at(share + margin), value);
  return result;
}

std::optional<double> if_finite(double number) {
  return std::isfinite(number) ? std::optional{number} : std::nullopt;
}

// Each side's distance to its own bound adds in quadrature, which keeps a lopsided interval lopsided.
Estimate difference(const Estimate& base, const Estimate& next, double (*scale)(double)) {
  const auto distance = [&](const Estimate& one, const std::optional<double>& bound) {
    return bound ? std::abs(scale(*bound) - scale(one.value)) : infinity;
  };
  const double change = scale(next.value) - scale(base.value);
  return {change, if_finite(change - std::hypot(distance(next, next.low), distance(base, base.high))),
          if_finite(change + std::hypot(distance(next, next.high), distance(base, base.low)))};
}

Estimate change_between(Metric metric, const Estimate& base, const Estimate& next) {
  if (is_share(metric)) return difference(base, next, [](double share) { return share; });
  if (next.value <= 0) return {-1, -1, -1};
  Estimate change = difference(base, next, [](double value) { return std::log(value); });
  change.value = std::expm1(change.value);
  if (change.low) change.low = std::expm1(*change.low);
  if (change.high) change.high = std::expm1(*change.high);
  return change;
}

// The interval must lie beyond `least`.
ChangeVerdict judge(const Difference& change, bool more_is_better, double tolerance, double least = 0) {
  if (std::abs(change.next - change.base) <= tolerance * change.base) return ChangeVerdict::within_tolerance;
  const bool rose = change.change.low > least;
  if (!rose && change.change.high.value_or(0) >= -least) return ChangeVerdict::unclear;
  return rose == more_is_better ? ChangeVerdict::better : ChangeVerdict::worse;
}

// An interval narrows with the root of the requests. One that only just cleared `least` would do so every
// second time, hence the factor of two.
std::uint64_t requests_to_settle(const Estimate& change, std::uint64_t requests, double least = 0) {
  const std::optional<double>& bound = change.value > 0 ? change.low : change.high;
  const double shortfall = bound ? std::abs(change.value - *bound) / (std::abs(change.value) - least) : 2;
  const double needed = std::clamp(2 * shortfall * shortfall * static_cast<double>(requests), 50.0, 1e12);
  const double unit = std::pow(10, std::floor(std::log10(needed)) - 1);
  return static_cast<std::uint64_t>(std::ceil(needed / unit) * unit);
}

bool is_suspect(const Change& change, double tolerance) {
  const Figure& figure = change.figure;
  const Estimate& size = change.change;
  if (is_distribution(figure.metric) && !figure.is_mean && (!size.low || !size.high)) return false;
  return change.verdict == ChangeVerdict::unclear &&
         (higher_is_better(figure.metric) ? -size.value : size.value) > 3 * tolerance;
}

// One side of a pair, with its attempts at hand.
struct Loaded {
  explicit Loaded(const Results& of)
      : results{of}, attempts{of.attempts ? of.attempts() : std::vector<Attempt>{}} {}

  const Results& results;
  std::vector<Attempt> attempts;
};

// A tail of a few samples has no rank far enough out for the high confidence of many tests at once. The
// spread of the batches' own percentiles then gives the bound, which is never within the samples' range.
Estimate with_outer_bound(Estimate estimate, const Figure& figure, const Loaded& side,
                          Confidence confidence) {
  if (!is_distribution(figure.metric) || figure.is_mean || (estimate.low && estimate.high)) return estimate;
  constexpr std::size_t batches = 10;
  const double share = figure.percentile / 100;
  std::vector<double> times = times_of(side.attempts, figure.metric);
  if (std::min(share, 1 - share) * static_cast<double>(times.size()) < 4.99) return estimate;
  std::vector<double> own;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    const std::size_t from = times.size() * batch / batches;
    const std::span<double> part =
        std::span{times}.subspan(from, times.size() * (batch + 1) / batches - from);
    std::ranges::sort(part);
    own.push_back(percentile_of(part, share));
  }
  const Estimate of_batches = batch_estimate(estimate.value, own, confidence);
  if (!estimate.low) estimate.low = std::min(*of_batches.low, std::ranges::min(times));
  if (!estimate.high) estimate.high = std::max(*of_batches.high, std::ranges::max(times));
  return estimate;
}

// From the single requests where they have the figure; otherwise requests are taken as independent.
std::optional<Estimate> estimate_for(const Change& change, const Loaded& side, Confidence confidence) {
  const Results& results = side.results;
  const Figure& figure = change.figure;
  const std::optional<double> value = stated(figure, results, change.sustained);
  if (const auto found = estimate(figure, side.attempts, confidence)) {
    // Attempts take an unknown count of tokens as 0.
    if (!value && is_rate(figure.metric)) return std::nullopt;
    return with_outer_bound(*found, figure, side, confidence).moved_to(value.value_or(found->value));
  }
  if (!value) return std::nullopt;
  if (figure.metric != Metric::itl || results.itl_batches.empty())
    return independent_estimate(figure, *value, results, confidence.level);
  std::vector<double> batches;
  for (const Spread& batch : results.itl_batches) {
    if (const auto own = stated(figure, batch)) batches.push_back(*own);
  }
  return batch_estimate(*value, batches, confidence);
}

// Tokens that came together have gaps that tell nothing of the server.
double least_base(Metric metric) { return metric == Metric::itl ? 1e-4 : 0; }

// On a log scale, but for a share. Absent unless every run has the figure.
std::optional<TwoSamples> samples_of(const Change& change, const RepeatedPair& pair) {
  const Metric metric = change.figure.metric;
  TwoSamples samples;
  double failures = 1;
  double attempts = 2;
  for (const auto& [runs, values] : {std::pair{&pair.base, &samples.base}, {&pair.next, &samples.next}}) {
    for (const Results& run : *runs) {
      const std::optional<double> value = stated(change.figure, run, change.sustained);
      if (!value || (!is_share(metric) && runs == &pair.base && *value <= least_base(metric)))
        return std::nullopt;
      values->push_back(is_share(metric) ? *value : std::log(std::max(*value, 1e-9)));
      failures += static_cast<double>(run.failures.value_or(0));
      attempts += static_cast<double>(run.failures.value_or(0) + run.successes);
    }
  }
  // Counts of failures may well agree by chance.
  const auto runs = static_cast<double>(pair.base.size() + pair.next.size());
  if (is_share(metric))
    samples.least_variance = failures / attempts * (1 - failures / attempts) * runs / attempts;
  return samples;
}

void set_centres(Change& change, const TwoSamples& samples) {
  const auto centre = [&](const std::vector<double>& values) {
    const double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    return is_share(change.figure.metric) ? mean : std::exp(mean);
  };
  change.base = centre(samples.base);
  change.next = centre(samples.next);
  change.change = {is_share(change.figure.metric) ? change.next - change.base
                                                  : change.next / change.base - 1};
}

// Every run of one side is far worse than every run of the other.
bool lie_apart(const Change& change, const TwoSamples& samples) {
  const auto& [lower, higher] = higher_is_better(change.figure.metric)
                                    ? std::pair{samples.next, samples.base}
                                    : std::pair{samples.base, samples.next};
  return !is_share(change.figure.metric) && std::ranges::min(higher) - std::ranges::max(lower) >
                                                std::log1p(3 * std::max(change.tolerance, 0.05));
}

}  // namespace

double Tolerances::of(std::string_view figure) const {
  for (const std::string_view name : {figure, figure.substr(0, figure.find('.'))}) {
    if (const auto own = named.find(name); own != named.end()) return own->second;
  }
  return usual;
}

AttemptSource source_of(std::vector<Attempt> attempts) {
  if (attempts.empty()) return nullptr;
  return [shared = std::make_shared<const std::vector<Attempt>>(std::move(attempts))] { return *shared; };
}

std::vector<Change> find_changes(std::span<const Results> base, std::span<const Results> next,
                                 const Tolerances& tolerances) {
  std::vector<Change> changes;
  std::vector<double> degrees;
  double tests = 0;  // A figure that lacks the bounds cannot raise a false alarm.
  for (std::size_t pair = 0; pair < base.size(); ++pair) {
    const Loaded of_base{base[pair]};
    const Loaded of_next{next[pair]};
    for (const Figure& figure : headline_figures()) {
      Change change{{}, pair, figure, base[pair].sustained && next[pair].sustained};
      const auto before = estimate_for(change, of_base, {});
      const auto after = estimate_for(change, of_next, {});
      if (!before || !after || (before->value <= least_base(figure.metric) && !is_share(figure.metric)))
        continue;
      change.base = before->value;
      change.next = after->value;
      changes.push_back(change);
      degrees.push_back(pooled_degrees(*before, *after));
      tests += (before->high && after->low) || (before->low && after->high) ? 1 : 0;
    }
  }
  std::optional<Loaded> before;
  std::optional<Loaded> after;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    Change& change = changes[i];
    if (i == 0 || changes[i - 1].pair != change.pair) {
      before.emplace(base[change.pair]);
      after.emplace(next[change.pair]);
    }
    const Confidence each{1 - (1 - usual_confidence) / std::max(tests, 1.0), degrees[i]};
    change.change = change_between(change.figure.metric, *estimate_for(change, *before, each),
                                   *estimate_for(change, *after, each));
    const double tolerance = change.tolerance = tolerances.of(expr::figure_name(change.figure));
    // A server's speed drifts between runs by more than any one run shows, and the tolerance is there for
    // that.
    const double least = is_share(change.figure.metric) ? 0 : tolerance;
    change.verdict = judge(change, higher_is_better(change.figure.metric), tolerance, least);
    if (is_suspect(change, tolerance))
      change.requests_needed = requests_to_settle(
          change.change, std::max(before->results.successes, after->results.successes), least);
  }
  return changes;
}

std::vector<Change> find_changes_between_runs(std::span<const RepeatedPair> pairs,
                                              const Tolerances& tolerances) {
  std::vector<Change> changes;
  std::vector<TwoSamples> tested;
  std::vector<std::size_t> places;
  for (std::size_t number = 0; number < pairs.size(); ++number) {
    const RepeatedPair& pair = pairs[number];
    const auto holds_for_all = [&](const auto& test) {
      return std::ranges::all_of(pair.base, test) && std::ranges::all_of(pair.next, test);
    };
    for (const Figure& figure : headline_figures()) {
      Change change{
          {}, number, figure, holds_for_all([](const Results& run) { return run.sustained.has_value(); })};
      const std::optional<TwoSamples> samples = samples_of(change, pair);
      if (!samples) continue;
      set_centres(change, *samples);
      change.tolerance = tolerances.of(expr::figure_name(figure));
      const bool is_percentile = is_distribution(figure.metric) && !figure.is_mean;
      if (holds_for_all([&](const Results& run) {
            return !is_percentile || !is_thin(figure.percentile, run.successes);
          })) {
        tested.push_back(*samples);
        places.push_back(changes.size());
      }
      changes.push_back(change);
    }
  }
  const std::vector<Estimate> differences = differences_between_runs(tested);
  for (std::size_t i = 0; i < tested.size(); ++i) {
    Change& change = changes[places[i]];
    const auto unscaled = [&](double size) {
      return is_share(change.figure.metric) ? size : std::expm1(size);
    };
    change.change.low = if_finite(unscaled(*differences[i].low));
    change.change.high = if_finite(unscaled(*differences[i].high));
    if (lie_apart(change, tested[i]))
      change.runs_needed = std::max<std::size_t>(5, tested[i].base.size() + tested[i].next.size());
  }
  // Drift is in these intervals, so they need only leave out 0.
  for (Change& change : changes) {
    change.verdict = judge(change, higher_is_better(change.figure.metric), change.tolerance);
    if (change.verdict != ChangeVerdict::unclear) change.runs_needed.reset();
  }
  return changes;
}

std::vector<std::optional<Estimate>> estimates_of(std::span<const Figure> figures, const Results& results) {
  const Loaded side{results};
  const std::vector<Figure> with_intervals = headline_figures();
  std::vector<std::optional<Estimate>> estimates;
  for (const Figure& figure : figures) {
    const Change change{{}, 0, figure, results.sustained.has_value()};
    std::optional<double> value = stated(figure, results, change.sustained);
    if (figure.is_mean && figure.metric == Metric::prompt_tokens) value = results.mean_prompt_tokens;
    if (figure.is_mean && figure.metric == Metric::output_tokens) value = results.mean_output_tokens;
    if (!value && figure.metric == Metric::output_tokens_per_user && !figure.is_mean) {
      const auto tpot =
          stated({.metric = Metric::tpot, .percentile = 100 - figure.percentile}, results, false);
      if (tpot > 0) value = 1 / *tpot;
    }
    const bool has_requests = results.attempts && (has_one_a_request(figure.metric) ||
                                                   std::ranges::count(with_intervals, figure) > 0);
    std::optional<Estimate>& own = estimates.emplace_back(
        has_requests && figure.metric != Metric::itl ? estimate_for(change, side, {}) : std::nullopt);
    if (!own && value) own = Estimate{*value};
  }
  return estimates;
}

std::vector<ScoreChange> find_score_changes(const Scores& base, const Scores& next,
                                            const Tolerances& tolerances) {
  std::vector<ScoreChange> changes;
  for (const auto& [dataset, score] : base) {
    const auto other = next.find(dataset);
    if (other != next.end() && other->second.method == score.method)
      changes.push_back({{score.value, other->second.value}, dataset});
  }
  // Marks between none and full vary no more than right and wrong answers with the same mean.
  const auto bounded = [&](const Score& score) {
    return share_estimate(score.value / score.best, static_cast<double>(score.samples),
                          1 - (1 - usual_confidence) / static_cast<double>(changes.size()));
  };
  for (ScoreChange& change : changes) {
    change.change = difference(bounded(base.at(change.dataset)), bounded(next.at(change.dataset)),
                               [](double share) { return share; });
    const double tolerance = change.tolerance = tolerances.of("accuracy." + change.dataset);
    change.verdict = judge(change, /*more_is_better=*/true, tolerance);
    if (change.verdict == ChangeVerdict::unclear && change.next < (1 - 3 * tolerance) * change.base)
      change.requests_needed = requests_to_settle(change.change, base.at(change.dataset).samples);
  }
  return changes;
}

}  // namespace inferometer::metrics
