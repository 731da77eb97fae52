#include "metrics/tail/causes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <utility>

#include "base/time.hpp"
#include "metrics/tail/fits.hpp"
#include "metrics/tail/traits.hpp"

// The slow requests are explained one cause at a time. Delays that the client timed come first. Then each
// trait is fitted to the timings, and of those that account for enough, and not by chance, the root is taken.
// Its requests are set aside, so that a further cause must explain other slow requests than these.
namespace inferometer::metrics::tail {
namespace {

constexpr std::size_t fewest_slow = 3;
constexpr std::size_t max_findings = 3;
constexpr std::size_t max_samples = 24;
constexpr double least_share = 0.2;     // Of the slow requests' excess time.
constexpr double least_slowing = 0.25;  // Of the median request that has a trait.
constexpr double false_alarm = 2e-4;    // For each trait and timing.

// What a slow request exceeds a usual one by, for each Timing. Any machine's scheduler causes less.
struct Margin {
  double times, seconds;
};
constexpr std::array<Margin, 4> margins{{{1.5, 0.015}, {1.5, 0.003}, {3, 0.05}, {1.5, 0.015}}};

using Marks = std::vector<bool>;

struct Candidate {
  const Suspect* suspect;
  Fit fit;
  Marks has;  // For each request, whether it has enough of the trait to matter.

  Cause cause() const { return suspect->cause; }
};

bool is_own_trait(Cause cause) { return cause >= Cause::replica && cause <= Cause::workload; }

// Requests that pile up, for whatever reason, bring these about.
bool follows_delay(Cause cause) { return cause >= Cause::queue && cause <= Cause::new_connection; }

// The share of a rival's gain under which a cause may be only that rival's companion.
double bar_for(Cause cause, Cause rival) {
  if (cause == Cause::replica && rival >= Cause::long_prefill && rival <= Cause::batch_size) return 0;
  if (is_own_trait(cause)) return is_own_trait(rival) ? 0.95 : 0.75;
  return cause == Cause::long_prefill && rival == Cause::time_window ? 0.5 : 0.9;
}

class Inquiry {
 public:
  Inquiry(Timing timing, const Sample& sample) : timing_{timing}, sample_{sample} {
    for (const Row& row : sample.rows) {
      if (value_of(timing, row)) rows_.push_back(&row);
    }
    std::ranges::stable_sort(rows_, std::greater{}, [&](const Row* row) { return *value_of(timing, *row); });
    for (const Row* row : rows_) timings_.push_back(*value_of(timing, *row));
  }

  std::optional<Tail> conclude() {
    if (rows_.size() < fewest_requests) return std::nullopt;
    Tail tail = find_slow();
    if (tail.slow == 0) return tail;
    for (const Cause cause : {Cause::client_lag, Cause::client_cap, Cause::retries, Cause::new_connection})
      try_delay(cause, tail.findings);
    while (tail.findings.size() < max_findings && has_unexplained() && try_traits(tail.findings)) {
    }
    std::ranges::stable_sort(tail.findings, std::greater{}, &Finding::of_slow);
    return tail;
  }

 private:
  Tail find_slow() {
    const std::size_t count = rows_.size();
    usual_ = timings_[count * 3 / 4];  // Not the median, which is slow if one replica of two is.
    const Margin margin = margins.at(static_cast<std::size_t>(timing_));
    const double least = std::max(usual_ * margin.times, usual_ + margin.seconds);
    const std::size_t most = std::max(count / 100, std::clamp<std::size_t>(count / 10, 5, 20));
    while (slow_ < most && timings_[slow_] >= least) ++slow_;
    const auto in_stage = [&](std::size_t sampled) {
      return sampled * sample_.successes / sample_.rows.size();
    };
    Tail tail{
        .timing = timing_, .requests = in_stage(count), .median = timings_[count / 2], .max = timings_[0]};
    if (slow_ < fewest_slow) return tail;

    tail.slow = in_stage(slow_);
    tail.slow_from = timings_[slow_ - 1];
    // Or one outlier would decide alone.
    std::fill_n(timings_.begin(), slow_ / 10 + 1, timings_[slow_ / 10 + 1]);
    all_slow_ = slow_;
    all_excess_ = excess_where([](std::size_t /*any*/) { return true; });
    tail.mean_excess = all_excess_ / static_cast<double>(slow_);
    const std::size_t kept = std::min(slow_, max_samples);
    for (std::size_t i = 0; i < kept; ++i) {
      const std::size_t at = i * slow_ / kept;
      const Row& row = *rows_[at];
      tail.samples.push_back({{row.start, row.start + row.first},
                              span_of(Timing::pause, row),
                              excess(at) * repeats_of(timing_, row)});
    }
    return tail;
  }

  double excess(std::size_t at) const { return timings_[at] - usual_; }

  double excess_where(const auto& holds) const {
    double sum = 0;
    for (std::size_t i = 0; i < slow_; ++i) sum += holds(i) ? excess(i) : 0;
    return sum;
  }

  bool has_unexplained() const {
    return slow_ >= fewest_slow && rows_.size() >= slow_ + fewest_slow &&
           excess_where([](std::size_t /*any*/) { return true; }) >= least_share * all_excess_;
  }

  static std::size_t count_in(const Marks& marks, std::size_t first) {
    return static_cast<std::size_t>(
        std::count(marks.begin(), marks.begin() + static_cast<std::ptrdiff_t>(first), true));
  }

  void try_delay(Cause cause, std::vector<Finding>& findings) {
    Marks has(rows_.size());
    std::vector<double> delays;
    const double least = all_excess_ / static_cast<double>(all_slow_) / 4;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const double delay = delay_of(cause, timing_, *rows_[i]);
      has[i] = delay >= (i < slow_ ? excess(i) / 2 : std::max(excess(i) / 2, least));
      if (has[i] && i < slow_) delays.push_back(delay);
    }
    if (delays.empty() || excess_where([&](std::size_t i) { return has[i]; }) < least_share * all_excess_)
      return;
    Finding& finding = findings.emplace_back(contrast(cause, has));
    finding.basis = Basis::timed;
    finding.amount = quantile_of(delays, 0.5);
    set_aside(has);
  }

  bool try_traits(std::vector<Finding>& findings) {
    const std::vector<Suspect> suspects = suspects_of(timing_, rows_, sample_.has_cached_counts);
    std::vector<Candidate> candidates;
    const bool stopped = slow_ones_stopped();
    for (const Suspect& suspect : suspects) {
      if (stopped && follows_delay(suspect.cause)) continue;
      Candidate candidate{&suspect, fit(suspect.trait, timings_)};
      if (mark_affected(candidate) && is_beyond_chance(candidate)) candidates.push_back(std::move(candidate));
    }
    if (!candidates.empty() && candidates.back().cause() == Cause::time_window) {
      const Candidate windows = candidates.back();
      std::erase_if(candidates, [&](const Candidate& one) {
        return follows_delay(one.cause()) && came_late(one, windows);
      });
    }
    const auto root = std::ranges::find_if(candidates, [&](const Candidate& one) {
      return std::ranges::none_of(candidates, [&](const Candidate& rival) { return gives_way(one, rival); });
    });
    if (root == candidates.end()) return false;

    Finding finding = describe(*root);
    for (const Candidate& other : std::span{root + 1, candidates.end()}) {
      if (is_own_trait(other.cause()) && other.cause() != finding.cause &&
          other.fit.gain > 0.9 * root->fit.gain && is_screened(*root, other))
        finding.twins.push_back(other.cause());
    }
    if (is_large(finding) && std::ranges::count(findings, finding.cause, &Finding::cause) == 0)
      findings.push_back(std::move(finding));
    set_aside(root->has);
    return true;
  }

  // A trait can be beyond chance and yet cost its requests next to nothing, as on any healthy server.
  bool is_large(const Finding& finding) const {
    const double without = finding.without.value_or(usual_);
    const double least = margins.at(static_cast<std::size_t>(timing_)).seconds;
    return *finding.with - without >= std::max(least, least_slowing * without);
  }

  // A reply that stops once is not slow from a queue or a large batch, though a full KV cache brings all
  // three.
  bool slow_ones_stopped() const {
    const auto stopped = [&](std::size_t i) {
      return 2 * rows_[i]->pause >= excess(i) * repeats_of(timing_, *rows_[i]);
    };
    return timing_ != Timing::ttft && excess_where(stopped) > excess_where(std::not_fn(stopped));
  }

  // False if the trait accounts for too little of the slow requests' time.
  bool mark_affected(Candidate& candidate) const {
    const std::vector<double>& effects = candidate.fit.effects;
    double explained = 0;
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < slow_; ++i) {
      explained += std::min(effects[i], excess(i));
      sum += effects[i];
      squares += effects[i] * effects[i];
    }
    if (explained < least_share * all_excess_) return false;
    for (const double effect : effects) candidate.has.push_back(effect >= squares / sum / 3);
    return count_in(candidate.has, slow_) >= fewest_slow;
  }

  // Whether its requests crowd the slow ones, or else the slowest of their own number.
  bool is_beyond_chance(const Candidate& candidate) const {
    const std::size_t all = rows_.size();
    const std::size_t marked = count_in(candidate.has, all);
    const double chance = std::min(log_chance(all, marked, slow_, count_in(candidate.has, slow_)),
                                   log_chance(all, marked, marked, count_in(candidate.has, marked)));
    return chance + log_ways_to_choose(candidate) < std::log(false_alarm);
  }

  // The fit chose whom to mark, and among enough choices one looks telling.
  double log_ways_to_choose(const Candidate& candidate) const {
    const Trait& trait = candidate.suspect->trait;
    if (trait.shape == Shape::windows)
      return static_cast<double>(candidate.fit.windows.size()) *
             std::log(10 * static_cast<double>(rows_.size()));
    double values = 0;
    double marked = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (i > 0 && trait.values[trait.order[i]] == trait.values[trait.order[i - 1]]) continue;
      ++values;
      marked += candidate.has[trait.order[i]] ? 1 : 0;
    }
    return trait.shape == Shape::rising ? std::log(std::min(values, 10.0))
                                        : std::min(marked, values - marked) * std::log(values);
  }

  // Whether the first slow requests of the windows were slow before the trait set in. In a true queue they
  // are not.
  bool came_late(const Candidate& candidate, const Candidate& windows) const {
    double explained = 0;
    double all = 0;
    for (const auto& [from, to] : windows.fit.windows) {
      for (const std::uint32_t row : std::span{windows.suspect->trait.order}.subspan(from, 2)) {
        explained += std::min(candidate.fit.effects[row], excess(row));
        all += excess(row);
      }
    }
    return explained < all / 3;
  }

  // Whether little is left for it to explain after the rival.
  bool is_screened(const Candidate& candidate, const Candidate& rival) const {
    std::vector<double> left(timings_.size());
    std::ranges::transform(timings_, rival.fit.effects, left.begin(), std::minus{});
    return fit(candidate.suspect->trait, left).gain < 0.25 * candidate.fit.gain;
  }

  bool gives_way(const Candidate& candidate, const Candidate& rival) const {
    const double ratio = candidate.fit.gain / rival.fit.gain;
    if (ratio >= bar_for(candidate.cause(), rival.cause())) return false;
    return ratio < 0.25 || is_screened(candidate, rival);
  }

  Finding contrast(Cause cause, const Marks& has) const {
    std::array<std::vector<double>, 2> timings;
    for (std::size_t i = 0; i < rows_.size(); ++i)
      timings.at(has[i] ? 1 : 0).push_back(*value_of(timing_, *rows_[i]));
    const std::size_t slow = count_in(has, slow_);
    Finding finding{.cause = cause, .of_slow = static_cast<double>(slow) / static_cast<double>(all_slow_)};
    if (rows_.size() > slow_)
      finding.of_others =
          static_cast<double>(timings[1].size() - slow) / static_cast<double>(rows_.size() - slow_);
    finding.with = quantile_of(timings[1], 0.5);
    if (!timings[0].empty()) finding.without = quantile_of(timings[0], 0.5);
    const Span stage = extent([](std::size_t /*any*/) { return true; });
    const Span own = extent([&](std::size_t i) { return has[i]; });
    if (3 * (own.to - own.from) < stage.to - stage.from) finding.spans = {own};
    return finding;
  }

  Span extent(const auto& holds) const {
    Span all{max_seconds, -max_seconds};
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (!holds(i)) continue;
      const Span span = span_of(timing_, *rows_[i]);
      all = {std::min(all.from, span.from), std::max(all.to, span.to)};
    }
    return all;
  }

  Finding describe(const Candidate& candidate) const {
    Finding finding = contrast(candidate.cause(), candidate.has);
    const Trait& trait = candidate.suspect->trait;
    if (trait.shape == Shape::rising) {
      finding.amount = trait.values[*std::ranges::find_if(
          trait.order, [&](std::uint32_t row) { return candidate.has[row]; })];
    } else if (trait.shape == Shape::named) {
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        const std::string& name = sample_.names[static_cast<std::size_t>(trait.values[i])];
        if (candidate.has[i] && std::ranges::count(finding.names, name) == 0) finding.names.push_back(name);
      }
    } else {
      finding.spans.clear();
      for (const auto& [from, to] : candidate.fit.windows) {
        const double first = trait.values[trait.order[from]];
        const double last = trait.values[trait.order[to - 1]];
        if (candidate.has[trait.order[from]])
          finding.spans.push_back(
              extent([&](std::size_t i) { return trait.values[i] >= first && trait.values[i] <= last; }));
      }
      std::ranges::sort(finding.spans, {}, &Span::from);
    }
    return finding;
  }

  void set_aside(const Marks& explained) {
    slow_ -= count_in(explained, slow_);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (explained[i]) continue;
      rows_[kept] = rows_[i];
      timings_[kept++] = timings_[i];
    }
    rows_.resize(kept);
    timings_.resize(kept);
  }

  Timing timing_;
  const Sample& sample_;
  // Of the requests that no cause has claimed, the slowest first. The first `slow_` of them are slow.
  std::vector<const Row*> rows_;
  std::vector<double> timings_;
  std::size_t slow_ = 0, all_slow_ = 0;
  double usual_ = 0, all_excess_ = 0;
};

}  // namespace

StageTails find_causes(std::uint32_t stage, const Sample& sample) {
  StageTails result{stage, sample.successes, sample.failures};
  result.names_replicas = std::ranges::any_of(sample.rows, [&](const Row& row) {
    const Row& first = sample.rows.front();
    return row.tags[Row::upstream] != first.tags[Row::upstream] || row.tags[Row::url] != first.tags[Row::url];
  });
  for (const Timing timing : {Timing::ttft, Timing::tpot, Timing::pause, Timing::request_latency}) {
    if (auto tail = Inquiry{timing, sample}.conclude()) result.tails.push_back(std::move(*tail));
  }
  return result;
}

}  // namespace inferometer::metrics::tail
