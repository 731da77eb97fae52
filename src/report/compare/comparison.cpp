#include "report/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/layout.hpp"
#include "report/studies/index.hpp"

namespace inferometer::report {
namespace {

using metrics::Results;

void warn_of_facts(std::vector<std::string>& warnings, const Side& base, const Side& next) {
  for (const auto& [name, fact] : base.facts) {
    const auto other = next.facts.find(name);
    if (other == next.facts.end() || other->second == fact) continue;
    warnings.push_back(fmt::format("The {} differs: {} in BASE, {} in NEW.{}", name, excerpt(fact, 200),
                                   excerpt(other->second, 200),
                                   name == "tool" ? " Tools define their metrics differently." : ""));
  }
}

std::string cache_of(const Side& side) {
  const auto fact = side.facts.find("prefix cache");
  return fact == side.facts.end() ? "" : fact->second;
}

void warn_of_lengths(std::vector<std::string>& warnings, const Results& base, const Results& next) {
  for (const auto& [name, mean] :
       {std::pair{"prompts", &Results::mean_prompt_tokens}, {"replies", &Results::mean_output_tokens}}) {
    const std::optional<double> before = base.*mean;
    const std::optional<double> after = next.*mean;
    if (!before || !after || std::abs(*after - *before) <= 0.05 * *before) continue;
    warnings.push_back(
        fmt::format("The workloads differ: {} have {} tokens on average in BASE, and {} in NEW.", name,
                    rounded(before), rounded(after)));
  }
}

void warn_of_scores(std::vector<std::string>& warnings, const Side& base, const Side& next) {
  const auto method = [](const Side& side, const std::string& dataset) {
    return side.scores.contains(dataset) ? side.scores.at(dataset).method : "none";
  };
  metrics::Scores all = base.scores;
  all.insert(next.scores.begin(), next.scores.end());
  for (const auto& [dataset, score] : all) {
    if (method(base, dataset) == method(next, dataset)) continue;
    warnings.push_back(fmt::format("The score of {} is not compared: it is {} in BASE, and {} in NEW.",
                                   excerpt(dataset, 60), method(base, dataset), method(next, dataset)));
  }
}

void warn_of_side(std::vector<std::string>& warnings, std::string_view name, const Side& side) {
  for (const std::string& doubt : side.doubts) warnings.push_back(fmt::format("{} {}.", name, doubt));
}

void warn_of_missing_requests(std::vector<std::string>& warnings, std::string_view name,
                              std::span<const Results> compared) {
  if (std::ranges::any_of(compared, [](const Results& one) { return one.successes > 0 && !one.attempts; })) {
    warnings.push_back(
        fmt::format("{} lacks its single requests, so they are taken as independent, and the intervals may "
                    "be too narrow.",
                    name));
  }
}

void warn_of_seeds(std::vector<std::string>& warnings, std::span<const Side> base,
                   std::span<const Side> next) {
  const auto has_one_seed = [](std::span<const Side> runs) {
    return runs.size() > 1 && runs.front().seed &&
           std::ranges::count(runs, runs.front().seed, &Side::seed) == std::ssize(runs);
  };
  if ((has_one_seed(base) || has_one_seed(next)) && base.front().seed != next.front().seed) {
    warnings.emplace_back(
        "A side's runs share a seed that the other lacks, so their spread leaves out what the "
        "seed changes. Give both sides the same --seed, or neither.");
  }
}

// A few requests give the error rate an interval, but say nothing of speed.
bool tests_speed(const metrics::Change& change) {
  return change.is_tested() && !is_share(change.figure.metric);
}

// A growing queue widens the intervals, and a stop hides the slowest requests, so the figures may miss both.
std::optional<std::string_view> breakdown_of(const metrics::RepeatedPair& pair) {
  const auto count = [](const std::vector<Results>& runs, std::optional<bool> Results::* fact, bool truth) {
    return static_cast<std::size_t>(std::ranges::count(runs, truth, fact));
  };
  if (2 * count(pair.next, &Results::overloaded, true) > pair.next.size() &&
      count(pair.base, &Results::overloaded, false) == pair.base.size())
    return "overloaded";
  if (count(pair.next, &Results::cut_short, true) > 0 &&
      count(pair.base, &Results::cut_short, false) == pair.base.size())
    return "cut short";
  return std::nullopt;
}

void judge_pair(Comparison& result, std::size_t number, const metrics::RepeatedPair& pair) {
  const Comparison::Pair& place = result.pairs[number];
  if (const auto what = breakdown_of(pair)) {
    result.breakdowns.push_back(fmt::format("NEW was {}{}{}, and BASE was not.", *what,
                                            place.point.empty() ? "" : " at " + place.point,
                                            place.stage ? fmt::format(" in stage {}", *place.stage) : ""));
  }
  const auto is_own_test = [&](const metrics::Change& one) { return one.pair == number && tests_speed(one); };
  if (result.pairs.size() == 1 || std::ranges::any_of(result.changes, is_own_test)) return;
  // One point's pass says nothing of another. If none was tested, the comparison is inconclusive.
  const bool bars_pass =
      !place.point.empty() && !result.regressed() && std::ranges::any_of(result.changes, tests_speed);
  (bars_pass ? result.invalid : result.warnings)
      .push_back(place.name() + " has too few successes to test its speed.");
}

// Its figures would only be missing from the table.
bool stopped_streaming(const Side& base, const Side& next) {
  const auto streamed = [](const Side& side) { return side.whole.times.contains(Metric::ttft); };
  const bool asked_alike = base.facts.contains("API") && next.facts.contains("API") &&
                           base.facts.at("API") == next.facts.at("API");
  return asked_alike && streamed(base) && !streamed(next) && next.whole.successes > 0;
}

void check_repeats(std::string_view name, const ComparedPoint& point) {
  for (const Side& run : point.runs) {
    const Side& first = point.runs.front();
    for (const char* fact : {"load", "workload", "model", "API", "tool"}) {
      if (!run.facts.contains(fact) || !first.facts.contains(fact) ||
          run.facts.at(fact) == first.facts.at(fact))
        continue;
      throw Error{fmt::format("the runs of {} are not repeats: the {} is {} in {}, and {} in {}", name, fact,
                              excerpt(first.facts.at(fact), 100), first.name,
                              excerpt(run.facts.at(fact), 100), run.name),
                  "compare one setup at a time, or run a study of them all"};
    }
  }
}

void note_faults(Comparison& result, std::string_view name, const ComparedPoint& point,
                 const std::string& place) {
  check_repeats(name, point);
  const std::string where = place.empty() ? "" : " at " + place;
  std::set<std::string> codes;
  for (const Side& run : point.runs) {
    codes.insert(run.invalid_by.begin(), run.invalid_by.end());
    warn_of_side(result.warnings, name, run);
  }
  if (!codes.empty())
    result.invalid.push_back(fmt::format("{} is invalid{} [{}].", name, where, fmt::join(codes, ", ")));
  if (!point.fault.empty()) result.invalid.push_back(fmt::format("{} {}{}.", name, point.fault, where));
}

// Each run scores the same rows, so repeats add no samples.
metrics::Scores mean_scores(std::span<const Side> runs) {
  metrics::Scores scores = runs.front().scores;
  for (auto& [dataset, score] : scores) {
    double count = 0;
    for (const Side& run : runs) {
      if (run.scores.contains(dataset)) score.value += (run.scores.at(dataset).value - score.value) / ++count;
    }
  }
  return scores;
}

// What the points that both sides have come to.
struct Pairing {
  std::vector<metrics::RepeatedPair> pairs;
  metrics::Scores base_scores, next_scores;
  bool has_stages = false;
};

void pair_runs(Comparison& result, Pairing& pairing, const std::string& place, std::span<const Side> base,
               std::span<const Side> next) {
  const Side& before = base.front();
  const Side& after = next.front();
  const std::size_t stages = before.stages.size();
  const auto has_them = [&](const Side& run) { return run.stages.size() == stages; };
  const bool by_stage =
      stages > 1 && std::ranges::all_of(base, has_them) && std::ranges::all_of(next, has_them);
  for (std::size_t stage = 0; stage < (by_stage ? stages : 1); ++stage) {
    result.pairs.push_back({place, by_stage ? std::optional{stage} : std::nullopt});
    metrics::RepeatedPair& pair = pairing.pairs.emplace_back();
    for (const Side& run : base) pair.base.push_back(by_stage ? run.stages[stage] : run.whole);
    for (const Side& run : next) pair.next.push_back(by_stage ? run.stages[stage] : run.whole);
  }
  const std::string suffix = place.empty() ? "" : " at " + place;
  for (const auto& [dataset, score] : mean_scores(base)) pairing.base_scores[dataset + suffix] = score;
  for (const auto& [dataset, score] : mean_scores(next)) pairing.next_scores[dataset + suffix] = score;
  pairing.has_stages = pairing.has_stages || stages > 0 || !after.stages.empty();

  result.base_cache = cache_of(before);
  result.next_cache = cache_of(after);
  if (std::ranges::any_of(next, [&](const Side& run) { return stopped_streaming(before, run); }))
    result.breakdowns.push_back(fmt::format("NEW's replies came whole{}, and BASE's streamed.", suffix));
  warn_of_facts(result.warnings, before, after);
  warn_of_lengths(result.warnings, before.whole, after.whole);
  if (!place.empty() && after.stages.size() < stages)
    result.invalid.push_back(fmt::format("NEW has fewer stages than BASE{}.", suffix));
  if (!by_stage && std::max(stages, after.stages.size()) > 1)
    result.warnings.emplace_back("The stages do not pair up, so the runs are compared as wholes.");
  warn_of_scores(result.warnings, before, after);
  warn_of_seeds(result.warnings, base, next);
}

Pairing pair_points(Comparison& result, const Contender& base, const Contender& next) {
  const bool is_single = base.points.size() == 1 && next.points.size() == 1;
  const auto place_of = [&](const ComparedPoint& point) {
    return is_single ? "" : printable(excerpt(describe_values(point.values), 200));
  };
  const auto partner_of = [&](const ComparedPoint& point, const Contender& other) {
    return std::ranges::find_if(other.points, [&](const ComparedPoint& one) {
      return is_single || std::ranges::is_permutation(one.values, point.values);
    });
  };
  Pairing pairing;
  bool has_partners = false;
  for (const ComparedPoint& point : base.points) {
    const auto partner = partner_of(point, next);
    if (partner == next.points.end()) {
      result.invalid.push_back(fmt::format("NEW lacks {}, which BASE has.", place_of(point)));
      continue;
    }
    has_partners = true;
    note_faults(result, "BASE", point, place_of(point));
    note_faults(result, "NEW", *partner, place_of(point));
    if (!point.runs.empty() && !partner->runs.empty())
      pair_runs(result, pairing, place_of(point), point.runs, partner->runs);
  }
  for (const ComparedPoint& point : next.points) {
    if (partner_of(point, base) != base.points.end()) continue;
    result.warnings.push_back(fmt::format("Only NEW has {}.", place_of(point)));
    note_faults(result, "NEW", point, place_of(point));
  }
  if (!has_partners) {
    throw Error{
        "the two sides have no point in common",
        "points pair up by their varied values; STUDY:CASE or STUDY:KEY=VALUE names a part of a study"};
  }
  return pairing;
}

void test_pairs(Comparison& result, std::span<const metrics::RepeatedPair> pairs) {
  if (pairs.empty()) return;
  result.base_runs = result.next_runs = SIZE_MAX;
  result.between_runs = true;
  std::vector<Results> base;
  std::vector<Results> next;
  for (const metrics::RepeatedPair& pair : pairs) {
    result.base_runs = std::min(result.base_runs, pair.base.size());
    result.next_runs = std::min(result.next_runs, pair.next.size());
    result.between_runs = result.between_runs && pair.base.size() + pair.next.size() > 2;
    base.push_back(pair.base.front());
    next.push_back(pair.next.front());
  }
  if (result.between_runs) {
    result.changes = metrics::find_changes_between_runs(pairs, result.tolerances);
    if (result.base_runs + result.next_runs < 8)
      result.warnings.emplace_back(
          "So few runs show only large changes. Five on each side usually show 10%.");
    return;
  }
  result.changes = metrics::find_changes(base, next, result.tolerances);
  warn_of_missing_requests(result.warnings, "BASE", base);
  warn_of_missing_requests(result.warnings, "NEW", next);
  if (std::ranges::any_of(pairs, [](const auto& pair) { return pair.base.size() + pair.next.size() > 2; }))
    result.warnings.emplace_back(
        "Some points have one run on each side, so only the first run of every point counts.");
}

}  // namespace

std::string Comparison::Pair::name() const {
  if (!stage) return point;
  return point.empty() ? fmt::format("Stage {}", *stage) : fmt::format("{}, stage {}", point, *stage);
}

std::size_t Comparison::count(metrics::ChangeVerdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(changes, verdict, &metrics::Change::verdict) +
                                  std::ranges::count(scores, verdict, &metrics::ScoreChange::verdict));
}

bool Comparison::regressed() const { return !breakdowns.empty() || count(metrics::ChangeVerdict::worse) > 0; }

bool Comparison::inconclusive() const {
  return invalid.empty() && !regressed() && !only_scores && std::ranges::none_of(changes, tests_speed);
}

std::optional<std::uint64_t> Comparison::requests_needed() const {
  std::optional<std::uint64_t> most;
  for (const metrics::Change& change : changes) most = std::max(most, change.requests_needed);
  for (const metrics::ScoreChange& score : scores) most = std::max(most, score.requests_needed);
  return most;
}

std::optional<std::uint64_t> Comparison::runs_needed() const {
  std::optional<std::uint64_t> most;
  for (const metrics::Change& change : changes) most = std::max(most, change.runs_needed);
  return most;
}

Comparison compare(const Contender& base, const Contender& next, const metrics::Tolerances& tolerances) {
  Comparison result{base.name, next.name, tolerances};
  const Pairing pairing = pair_points(result, base, next);
  test_pairs(result, pairing.pairs);
  result.scores = metrics::find_score_changes(pairing.base_scores, pairing.next_scores, tolerances);
  result.only_scores = result.changes.empty() && !pairing.has_stages;
  if (result.changes.empty() && result.scores.empty() && !pairing.pairs.empty())
    throw Error{"the two runs have no metric in common", "check that both of them recorded requests"};
  for (std::size_t pair = 0; pair < pairing.pairs.size(); ++pair)
    judge_pair(result, pair, pairing.pairs[pair]);
  std::set<std::string> told;
  std::erase_if(result.warnings, [&](const std::string& warning) { return !told.insert(warning).second; });
  return result;
}

}  // namespace inferometer::report
