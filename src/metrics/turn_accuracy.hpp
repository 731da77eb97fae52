#pragma once

#include <cstdint>
#include <optional>

#include "metrics/accuracy.hpp"
#include "model/record.hpp"
#include "scoring/agent_actions.hpp"

namespace inferometer::metrics {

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
