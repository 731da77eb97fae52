#pragma once

#include <memory>
#include <optional>
#include <string>

#include "model/plan/load.hpp"
#include "model/record.hpp"

namespace inferometer::engine {

// Watches finished requests for a reason to stop the run. It reads no clock, and belongs to one thread.
class Breakers {
 public:
  explicit Breakers(const LoadPlan& load);  // Throws Error for an expression that does not parse.
  ~Breakers();

  // True if an expression can read what only `Record::bodies` holds.
  bool needs_bodies() const;

  // A sentence for the user, from the one request that first opens a breaker. Warm-up and cancelled requests
  // are passed over.
  std::optional<std::string> observe(const Record& record);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inferometer::engine
