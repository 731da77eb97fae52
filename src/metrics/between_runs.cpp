#include "metrics/between_runs.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <optional>
#include <utility>

#include "base/random.hpp"

namespace inferometer::metrics {
namespace {

struct RunMoments {
  double count = 0, mean = 0, squares = 0;

  void add(double value) {
    const double step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
  }
};

// Which of the runs, those of BASE first, are taken as NEW's.
using Split = std::vector<char>;

struct Gap {
  double size = 0, error = 0, degrees = 0;
};

Gap gap_of(const TwoSamples& figure, const Split& split) {
  RunMoments base;
  RunMoments next;
  for (std::size_t run = 0; run < split.size(); ++run) {
    (split[run] != 0 ? next : base)
        .add(run < figure.base.size() ? figure.base[run] : figure.next[run - figure.base.size()]);
  }
  const double degrees = base.count + next.count - 2;
  const double variance = std::max((base.squares + next.squares) / degrees, figure.least_variance);
  return {next.mean - base.mean, std::sqrt(variance * (1 / base.count + 1 / next.count)), degrees};
}

Split true_split(const TwoSamples& figure) {
  Split split(figure.base.size(), 0);
  split.resize(figure.base.size() + figure.next.size(), 1);
  return split;
}

double two_sided_score(double degrees, double tests) {
  return quantile(boost::math::students_t{degrees}, 1 - (1 - usual_confidence) / tests / 2);
}

// Every way to deal the runs to two sides of these sizes, or a sample of the ways.
std::vector<Split> splits_like(Split split) {
  constexpr std::size_t most = 1000;
  std::vector<Split> splits{split};
  while (splits.size() <= most && std::ranges::next_permutation(split).found) splits.push_back(split);
  if (splits.size() <= most) return splits;
  Rng rng{1};
  for (Split& other : std::span{splits}.subspan(1)) {
    for (std::size_t left = other.size(); left > 1; --left)
      std::swap(other[left - 1], other[rng.below(left)]);
  }
  return splits;
}

// The score that the farthest figure passes by chance one time in twenty, found by dealing the runs anew
// (Westfall and Young). Most figures move together, so Bonferroni's bound would hide real changes.
std::optional<double> score_by_permutation(std::span<const TwoSamples> figures) {
  constexpr std::size_t fewest_splits = 50;
  const Split first = true_split(figures.front());
  if (std::ranges::any_of(figures, [&](const TwoSamples& one) { return true_split(one) != first; }))
    return std::nullopt;
  std::vector<double> farthest;
  for (const Split& split : splits_like(first)) {
    double& score = farthest.emplace_back();
    for (const TwoSamples& figure : figures) {
      const Gap gap = gap_of(figure, split);
      score = std::max(score, std::abs(gap.size) / gap.error);
    }
  }
  if (farthest.size() < fewest_splits) return std::nullopt;
  std::ranges::sort(farthest, std::greater{});
  // A little above it, so that rounding does not let the true split pass its own score.
  return 1.000001 * farthest[farthest.size() / 20];
}

}  // namespace

Estimate mean_of_runs(std::span<const double> values) {
  RunMoments runs;
  for (const double value : values) runs.add(value);
  if (values.size() < 2) return {runs.mean};
  return with_margin(runs.mean, two_sided_score(runs.count - 1, 1) *
                                    std::sqrt(runs.squares / (runs.count - 1) / runs.count));
}

std::vector<Estimate> differences_between_runs(std::span<const TwoSamples> figures) {
  std::vector<Estimate> differences;
  if (figures.empty()) return differences;
  const std::optional<double> joint = score_by_permutation(figures);
  for (const TwoSamples& figure : figures) {
    const Gap gap = gap_of(figure, true_split(figure));
    const double bonferroni = two_sided_score(gap.degrees, static_cast<double>(figures.size()));
    const double margin =
        gap.error * std::clamp(joint.value_or(bonferroni), two_sided_score(gap.degrees, 1), bonferroni);
    differences.push_back({gap.size, gap.size - margin, gap.size + margin, gap.degrees});
  }
  return differences;
}

}  // namespace inferometer::metrics
