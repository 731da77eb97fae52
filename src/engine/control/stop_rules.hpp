#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "engine/control/breakers.hpp"
#include "engine/control/progress.hpp"
#include "model/plan/load.hpp"
#include "model/record.hpp"

namespace inferometer::engine {

struct Stop {
  StopCause cause;
  Diagnostic reason;
};

// Watches the records for a reason to end the run early. It reads no clock.
class StopRules {
 public:
  explicit StopRules(const LoadPlan& load) : breakers_{load}, give_up_after_{load.give_up_after} {}

  bool needs_bodies() const { return breakers_.needs_bodies(); }
  std::optional<Stop> observe(const Record& record);

 private:
  Breakers breakers_;
  std::optional<Duration> give_up_after_;
  std::optional<Duration> refused_since_;
};

}  // namespace inferometer::engine
