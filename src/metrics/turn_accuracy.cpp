#include "metrics/turn_accuracy.hpp"

#include <cmath>

namespace inferometer::metrics {

const Rubric* rubric_of(const Record& record) {
  return record.id.phase == Phase::measure && record.turn ? record.turn->rubric.get() : nullptr;
}

std::optional<scoring::TurnGrade> grade_of(const Record& record) {
  const Rubric* rubric = rubric_of(record);
  if (!rubric || rubric->expected.empty()) return std::nullopt;
  if (record.outcome != Outcome::success || !record.texts) return scoring::TurnGrade{};
  return scoring::grade_turn(*rubric, *record.texts);
}

void TurnAccuracy::add(const Record& record) {
  constexpr std::uint64_t whole = 1'000'000'000;
  if (const Rubric* rubric = rubric_of(record); rubric && record.error) sum_.expected += rubric->later_graded;
  const std::optional<scoring::TurnGrade> grade = grade_of(record);
  if (!grade) return;
  ++sum_.expected;
  sum_.marks +=
      {.samples = 1,
       .without_answer = record.outcome == Outcome::success && grade->found.empty() ? 1U : 0U,
       .earned = static_cast<std::uint64_t>(std::llround(grade->score * static_cast<double>(whole))),
       .possible = whole};
  sum_.count(record);
}

std::optional<Accuracy> TurnAccuracy::result() const {
  if (sum_.expected == 0) return std::nullopt;
  Accuracy result = sum_;
  result.is_inline = true;
  result.dataset.name = "performance";
  result.dataset.rows = sum_.expected;
  return result;
}

}  // namespace inferometer::metrics
