#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datasets/row_json.hpp"
#include "model/plan.hpp"
#include "model/request.hpp"

namespace inferometer::workload {

// Gives requests the constraints of `api.structured_output`.
class Constraints {
 public:
  // Reads every schema file, and throws Error at a bad one.
  explicit Constraints(const Plan& plan);

  // Goes after the workload's description. Empty without constraints.
  std::string describe() const;

  // A request comes with its row's schema, if it has one. Any number of threads may call this at once.
  void apply(Request& request) const;

 private:
  std::optional<StructuredOutputPlan> plan_;
  Seed seed_, name_space_;
  std::vector<std::shared_ptr<const ReplyConstraint>> in_turn_;
};

// Removes the column from the row. Null where it is null or blank, and BadRow if it is missing or no schema.
std::shared_ptr<const ReplyConstraint> take_schema(json::Value& row, const std::string& column,
                                                   std::string name);

}  // namespace inferometer::workload
