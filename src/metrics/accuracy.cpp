#include "metrics/accuracy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "schedule/stripe.hpp"
#include "scoring/extract.hpp"

namespace inferometer::metrics {

Graded grade(const AccuracyDataset& dataset, const Record& record) {
  const Sample& sample = *record.sample;
  const bool has_reply = record.outcome == Outcome::success;
  Graded graded;
  if (has_reply) graded.answer = scoring::extract(dataset.extractor, sample);
  graded.marks =
      scoring::mark(dataset.scorer, graded.answer, scoring::spelled_for(dataset.extractor, sample.truth));
  if (!has_reply) graded.marks.without_answer = 0;
  return graded;
}

void Accuracy::count(const Record& record) {
  start = std::min(start.value_or(record.start), record.start);
  end = std::max(end.value_or(record.end), record.end);
  if (record.outcome == Outcome::success) {
    ++replies;
    if (record.finish_reason == "length") ++truncated;
  } else if (record.error) {
    ++failed;
    ++error_types[record.error->type];
  } else {
    ++cancelled;
  }
}

std::uint64_t Accuracy::not_sent() const { return expected - std::min(expected, marks.samples); }

std::optional<double> Accuracy::score() const {
  if (dataset.scorer == Scorer::external || expected == 0) return std::nullopt;
  return best_score(dataset.scorer) * marks.share(marks.earned, expected);
}

double Accuracy::rouge(std::size_t measure) const {
  return best_score(Scorer::rouge) * marks.share(marks.rouge.at(measure), expected);
}

bool Accuracy::missed_minimum() const {
  // A score that equals the minimum may differ from it in its last bit.
  return dataset.min_score && score() && *score() < *dataset.min_score * (1 - 1e-12);
}

AccuracyTally::AccuracyTally(const RunInfo& info) {
  if (!info.accuracy) return;
  const schedule::Stripe own{info.load.shard, info.accuracy->concurrency, /*limit_sets_pace=*/true};
  for (const AccuracyDataset& dataset : info.accuracy->datasets) {
    Accuracy& phase = phases_.emplace_back();
    phase.dataset = dataset;
    if (info.load.shard) phase.dataset.min_score.reset();  // It is for the merged score.
    phase.expected = own.share(dataset.samples());
  }
}

void AccuracyTally::add(const Record& record) {
  const RequestId& id = record.id;
  if (id.stage >= phases_.size() || id.index >= phases_[id.stage].dataset.samples() || !record.sample)
    throw Error{fmt::format("the run has no sample {} in accuracy phase {}", id.index, id.stage)};
  Accuracy& phase = phases_[id.stage];
  phase.marks += grade(phase.dataset, record).marks;
  phase.count(record);
}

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
