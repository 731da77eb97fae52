#include "report/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "core/error.hpp"
#include "core/text.hpp"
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
                                   name == "tool" ? " Tools define their figures differently." : ""));
  }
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

void warn_of_side(std::vector<std::string>& warnings, std::string_view name, const Side& side,
                  std::span<const Results> compared) {
  for (const std::string& doubt : side.doubts) warnings.push_back(fmt::format("{} {}.", name, doubt));
  if (std::ranges::any_of(compared,
                          [](const Results& one) { return one.successes > 0 && one.attempts.empty(); })) {
    warnings.push_back(
        fmt::format("{} lacks its single requests, so they are taken as independent, and the intervals may "
                    "be too narrow.",
                    name));
  }
}

}  // namespace

std::size_t Comparison::count(metrics::ChangeVerdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(changes, verdict, &metrics::Change::verdict));
}

Comparison compare(const Side& base, const Side& next, double tolerance) {
  Comparison result{base.name, next.name, tolerance};
  result.by_stage = base.stages.size() > 1 && base.stages.size() == next.stages.size();
  const auto compared = [&](const Side& side) {
    return result.by_stage ? std::span<const Results>{side.stages} : std::span<const Results>{&side.whole, 1};
  };
  result.changes = metrics::find_changes(compared(base), compared(next), tolerance);
  if (result.changes.empty())
    throw Error{"the two runs have no figure in common", "check that both of them recorded requests"};

  warn_of_facts(result.warnings, base, next);
  warn_of_lengths(result.warnings, base.whole, next.whole);
  if (!result.by_stage && std::max(base.stages.size(), next.stages.size()) > 1)
    result.warnings.emplace_back("The stages do not pair up, so the runs are compared as wholes.");
  warn_of_side(result.warnings, "BASE", base, compared(base));
  warn_of_side(result.warnings, "NEW", next, compared(next));
  return result;
}

}  // namespace inferometer::report
