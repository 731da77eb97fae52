#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/accuracy.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "scoring/agent_actions.hpp"
#include "scoring/marks.hpp"

namespace inferometer::metrics {

struct Graded {
  std::optional<std::string> answer;
  scoring::Marks marks;
};

Graded grade(const AccuracyDataset& dataset, const Record& record);

// What came of one accuracy phase.
struct Accuracy {
  AccuracyDataset dataset;
  std::uint64_t expected = 0;  // The samples that were to be sent: all, or a shard's own.
  std::uint64_t replies = 0, failed = 0, cancelled = 0;
  std::uint64_t truncated = 0;  // Replies that met their token limit.
  scoring::Marks marks;
  std::optional<Duration> start, end;
  std::map<std::string, std::uint64_t> error_types;

  bool is_inline = false;  // Its samples are measured turns of conversations, and no phase of their own.

  // Adds to all but the marks.
  void count(const Record& record);

  std::string_view scorer_name() const {
    return is_inline ? "agentic_inference_inline" : name_of(dataset.scorer);
  }
  std::uint64_t not_sent() const;
  std::uint64_t lost() const { return failed + cancelled + not_sent(); }
  // Over every expected sample. Absent for an external scorer, and for a shard that had no sample.
  std::optional<double> score() const;
  double rouge(std::size_t measure) const;
  bool missed_minimum() const;
};

// Scores the records of a run's accuracy phases, in any order.
class AccuracyTally {
 public:
  explicit AccuracyTally(const RunInfo& info);

  // Throws Error for a record that the plan has no place for.
  void add(const Record& record);

  const std::vector<Accuracy>& phases() const { return phases_; }

 private:
  std::vector<Accuracy> phases_;
};

// Null unless it is a measured turn of a graded conversation.
const Rubric* rubric_of(const Record& record);

// Absent if the turn has nothing to be graded by. One without a reply scores 0.
std::optional<scoring::TurnGrade> grade_of(const Record& record);

// Scores the measured turns of conversations, in any order.
class TurnAccuracy {
 public:
  void add(const Record& record);

  // Absent if there was nothing to grade.
  std::optional<Accuracy> result() const;

 private:
  Accuracy sum_;
};

}  // namespace inferometer::metrics
