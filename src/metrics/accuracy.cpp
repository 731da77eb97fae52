#include "metrics/accuracy.hpp"

#include <fmt/core.h>

#include <algorithm>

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

}  // namespace inferometer::metrics
