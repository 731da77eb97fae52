#include "metrics/structured_checks.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace inferometer::metrics {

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
                  "may not conform. Raise the output length, or bound the constraint.",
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
