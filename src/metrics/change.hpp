#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "expr/target.hpp"
#include "metrics/intervals.hpp"
#include "metrics/percentiles.hpp"
#include "metrics/series.hpp"

// How the figures of one run differ from another's, whichever tool measured them.
namespace inferometer::metrics {

// What a result file says of a distribution of times.
struct Spread {
  std::optional<double> mean, deviation;
  Percentiles percentiles;
};

struct Rates {
  std::optional<double> requests, output_tokens;
};

// Gives them by their start. Those of a long run's stages would not fit in memory together.
using AttemptSource = std::function<std::vector<Attempt>()>;
AttemptSource source_of(std::vector<Attempt> attempts);  // Null if there are none.

// Of a stage or a whole run.
struct Results {
  std::uint64_t successes = 0;
  std::optional<std::uint64_t> failures;
  Rates whole_run;
  std::optional<Rates> sustained;
  std::optional<double> mean_prompt_tokens, mean_output_tokens;
  std::map<Metric, Spread> times;
  std::vector<Spread> itl_batches;  // Of equally many requests each, in order. Attempts have no ITL.
  AttemptSource attempts;           // Null if the single requests are not known.
  std::optional<bool> overloaded, cut_short;  // Absent if the source does not say.
};

enum class ChangeVerdict : std::uint8_t { within_tolerance, unclear, better, worse };
constexpr auto names_of(ChangeVerdict /*tag*/) {
  return name_list("within_tolerance", "unclear", "better", "worse");
}

// The changes that are too small to matter, as shares.
struct Tolerances {
  double usual = 0.05;
  std::map<std::string, double, std::less<>> named;  // Such as "ttft.p99", "ttft" or "accuracy".

  double of(std::string_view figure) const;
};

struct Difference {
  double base = 0, next = 0;
  Estimate change;  // As a share of `base`; for the error rate and for scores, of the most that they can be.
  ChangeVerdict verdict = ChangeVerdict::unclear;
  // For an unclear change that is too bad to let pass: how many requests on each side should settle it.
  std::optional<std::uint64_t> requests_needed;
  std::optional<std::uint64_t> runs_needed;  // The same, where the spread between runs decides.
  double tolerance = 0;

  bool is_unsettled() const { return requests_needed || runs_needed; }
};

struct Change : Difference {
  std::size_t pair = 0;
  expr::Figure figure;
  bool sustained = false;  // Of a rate. If either side has no such rate, both are those of the whole run.

  // Whether it has the bound that could show a change for the worse.
  bool is_tested() const { return (higher_is_better(figure.metric) ? change.high : change.low).has_value(); }
};

// For each pair of results, the headline figures that both have. The intervals hold together.
std::vector<Change> find_changes(std::span<const Results> base, std::span<const Results> next,
                                 const Tolerances& tolerances);

// Repeats of one benchmark: at least one on each side, and three in all.
struct RepeatedPair {
  std::vector<Results> base, next;
};

// The same from the spread between runs. A figure is the geometric mean of its runs, and a share their mean.
std::vector<Change> find_changes_between_runs(std::span<const RepeatedPair> pairs,
                                              const Tolerances& tolerances);

// For each figure, what the results say of it.
std::vector<std::optional<Estimate>> estimates_of(std::span<const expr::Figure> figures,
                                                  const Results& results);

// An accuracy dataset's.
struct Score {
  std::string method;  // Scores compare only if this is equal.
  double value = 0, best = 1;
  std::uint64_t samples = 0;
};
using Scores = std::map<std::string, Score>;

struct ScoreChange : Difference {
  std::string dataset;
};

// For the datasets that both have, by the same method. The intervals hold together.
std::vector<ScoreChange> find_score_changes(const Scores& base, const Scores& next,
                                            const Tolerances& tolerances);

}  // namespace inferometer::metrics
