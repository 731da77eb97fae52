#include "report/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/layout.hpp"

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

void warn_of_side(std::vector<std::string>& warnings, std::string_view name, const Side& side,
                  std::span<const Results> compared) {
  for (const std::string& doubt : side.doubts) warnings.push_back(fmt::format("{} {}.", name, doubt));
  if (std::ranges::any_of(compared, [](const Results& one) { return one.successes > 0 && !one.attempts; })) {
    warnings.push_back(
        fmt::format("{} lacks its single requests, so they are taken as independent, and the intervals may "
                    "be too narrow.",
                    name));
  }
}

// A few requests give the error rate an interval, but say nothing of speed.
bool tests_speed(const metrics::Change& change) {
  return change.is_tested() && !is_share(change.figure.metric);
}

// A growing queue widens the intervals, and a stop hides the slowest requests, so the figures may miss both.
std::optional<std::string_view> breakdown_of(const Results& base, const Results& next) {
  if (next.overloaded == true && base.overloaded == false) return "overloaded";
  if (next.cut_short == true && base.cut_short == false) return "cut short";
  return std::nullopt;
}

void judge_pair(Comparison& result, std::size_t pair, const Results& base, const Results& next) {
  if (const auto what = breakdown_of(base, next)) {
    result.breakdowns.push_back(fmt::format("NEW was {}{}, and BASE was not.", *what,
                                            result.by_stage ? fmt::format(" in stage {}", pair) : ""));
  }
  const auto is_own_test = [&](const metrics::Change& one) { return one.pair == pair && tests_speed(one); };
  if (result.by_stage && std::ranges::none_of(result.changes, is_own_test))
    result.warnings.push_back(fmt::format("Stage {} has too few successes to test its speed.", pair));
}

// Its figures would only be missing from the table.
bool stopped_streaming(const Side& base, const Side& next) {
  const auto streamed = [](const Side& side) { return side.whole.times.contains(Metric::ttft); };
  const bool asked_alike = base.facts.contains("API") && next.facts.contains("API") &&
                           base.facts.at("API") == next.facts.at("API");
  return asked_alike && streamed(base) && !streamed(next) && next.whole.successes > 0;
}

}  // namespace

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

Comparison compare(const Side& base, const Side& next, double tolerance) {
  Comparison result{base.name, next.name, tolerance, cache_of(base), cache_of(next)};
  result.by_stage = base.stages.size() > 1 && base.stages.size() == next.stages.size();
  const auto compared = [&](const Side& side) {
    return result.by_stage ? std::span<const Results>{side.stages} : std::span<const Results>{&side.whole, 1};
  };
  result.changes = metrics::find_changes(compared(base), compared(next), tolerance);
  result.scores = metrics::find_score_changes(base.scores, next.scores, tolerance);
  result.only_scores = result.changes.empty() && base.stages.empty() && next.stages.empty();
  if (result.changes.empty() && result.scores.empty())
    throw Error{"the two runs have no metric in common", "check that both of them recorded requests"};

  for (std::size_t pair = 0; pair < compared(base).size(); ++pair)
    judge_pair(result, pair, compared(base)[pair], compared(next)[pair]);
  if (stopped_streaming(base, next))
    result.breakdowns.emplace_back("NEW's replies came whole, and BASE's streamed.");
  for (const auto& [name, side] : {std::pair{"BASE", &base}, {"NEW", &next}}) {
    if (!side->invalid_by.empty())
      result.invalid.push_back(fmt::format("{} is invalid [{}].", name, fmt::join(side->invalid_by, ", ")));
  }
  warn_of_facts(result.warnings, base, next);
  warn_of_lengths(result.warnings, base.whole, next.whole);
  if (!result.by_stage && std::max(base.stages.size(), next.stages.size()) > 1)
    result.warnings.emplace_back("The stages do not pair up, so the runs are compared as wholes.");
  warn_of_scores(result.warnings, base, next);
  warn_of_side(result.warnings, "BASE", base, compared(base));
  warn_of_side(result.warnings, "NEW", next, compared(next));
  return result;
}

}  // namespace inferometer::report
