#include "metrics/structured.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "metrics/validity_checks.hpp"

namespace inferometer::metrics {

void StructuredTally::add_success(const Record& record, const RequestFigures& request) {
  (record.constraint ? constrained_ : free_).add(request);
  if (!record.constraint || !record.constraint->verdict) return;
  ++counts_[static_cast<std::size_t>(*record.constraint->verdict)];
  if (record.constraint->verdict != Conformance::valid) add_example({record.id, *record.constraint});
}

// By their place in the plan, so that the order of the records changes nothing.
void StructuredTally::add_example(const ReplyExample& example) {
  const auto place = [](const ReplyExample& item) { return std::pair{item.id.stage, item.id.index}; };
  std::vector<ReplyExample>& kept = examples_[static_cast<std::size_t>(*example.check.verdict)];
  kept.insert(std::ranges::upper_bound(kept, place(example), {}, place), example);
  if (kept.size() > max_examples) kept.pop_back();
}

void StructuredTally::merge(const StructuredTally& other) {
  requests_ += other.requests_;
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    counts_[i] += other.counts_[i];
    for (const ReplyExample& example : other.examples_[i]) add_example(example);
  }
  constrained_.merge(other.constrained_);
  free_.merge(other.free_);
}

void StructuredTally::list_bulk(std::vector<Bulk*>& all) {
  constrained_.list_bulk(all);
  free_.list_bulk(all);
}

std::optional<StructuredFigures> StructuredTally::figures(std::span<const double> percentiles) const {
  if (requests_ == 0) return std::nullopt;
  StructuredFigures figures{.requests = requests_, .counts = counts_};
  figures.examples = examples_;
  figures.constrained = constrained_.figures(percentiles);
  figures.free = free_.figures(percentiles);
  return figures;
}

void SchemaUses::add(const Record& record, bool is_in_window) {
  if (!record.constraint || !record.sent) return;
  const std::uint64_t key = Rng{record.constraint->hash}.fork(record.tags.url).next();
  Use use{*record.sent, record.id.stage};
  if (is_in_window && record.id.phase == Phase::measure && record.outcome == Outcome::success)
    use.measured = figures_of(record);
  const auto found = earliest_.find(key);
  if (found == earliest_.end()) {
    if (earliest_.size() < max_constraints) earliest_.emplace(key, use);
    return;
  }
  if (use.sent < found->second.sent) std::swap(use, found->second);
  if (use.measured) later_[use.stage].add(*use.measured);
}

CohortFigures SchemaUses::first_uses(std::optional<std::uint32_t> stage,
                                     std::span<const double> percentiles) const {
  Cohort first;
  for (const auto& [key, use] : earliest_) {
    if (use.measured && (!stage || use.stage == stage)) first.add(*use.measured);
  }
  return first.figures(percentiles);
}

SchemaUseFigures SchemaUses::close(std::uint32_t stage, std::span<const double> percentiles) {
  const Cohort later = std::move(later_[stage]);
  later_.erase(stage);
  later_of_closed_.merge(later);
  return {first_uses(stage, percentiles), later.figures(percentiles)};
}

SchemaUseFigures SchemaUses::of_run(std::span<const double> percentiles) const {
  Cohort later = later_of_closed_;
  for (const auto& [stage, cohort] : later_) later.merge(cohort);
  return {first_uses({}, percentiles), later.figures(percentiles)};
}

Finding constraint_ignored(const StageEvidence& stage) {
  const std::optional<StructuredFigures>& replies = stage.figures.structured;
  if (!replies || replies->count(Conformance::invalid) == 0) return std::nullopt;
  const std::uint64_t invalid = replies->count(Conformance::invalid);
  return Reason{
      invalid * 20 > replies->checked() ? Verdict::invalid : Verdict::warning,
      fmt::format("{} of {} checked replies broke their constraint, so the server ignores all or part "
                  "of it, and may look faster than it is. Check that it reads this "
                  "api.structured_output.style and supports each keyword.",
                  with_commas(invalid), with_commas(replies->checked()))};
}

Finding replies_truncated(const StageEvidence& stage) {
  const std::optional<StructuredFigures>& replies = stage.figures.structured;
  if (!replies || replies->count(Conformance::truncated) * 20 <= replies->checked()) return std::nullopt;
  return Reason{
      Verdict::warning,
      fmt::format("{} of {} checked replies met the token limit before they were complete, so they "
                  "may not conform. Raise --output-len, or limit the lengths that the schema allows.",
                  with_commas(replies->count(Conformance::truncated)), with_commas(replies->checked()))};
}

Finding replies_unchecked(const StageEvidence& stage) {
  const std::optional<StructuredFigures>& replies = stage.figures.structured;
  if (!replies || replies->count(Conformance::unchecked) * 20 <= replies->constrained.count)
    return std::nullopt;
  return Reason{
      Verdict::warning,
      fmt::format("{} of {} constrained replies were not checked ({}), so the server may have ignored "
                  "the constraint. Read some of them.",
                  with_commas(replies->count(Conformance::unchecked)),
                  with_commas(replies->constrained.count),
                  replies->examples_of(Conformance::unchecked).front().check.problem)};
}

}  // namespace inferometer::metrics
