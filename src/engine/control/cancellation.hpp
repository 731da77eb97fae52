#pragma once

#include <optional>

#include "model/plan.hpp"
#include "model/request.hpp"

namespace inferometer::engine {

// For a request that `load.cancellation` hangs up on: how long after it is sent.
inline std::optional<Duration> cancel_after(const Plan& plan, const RequestId& id) {
  const CancellationPlan& cancellation = plan.load.cancellation;
  const bool is_chosen =
      cancellation.share > 0 && id.phase == Phase::measure &&
      rng_for(plan.seed, "cancellation", id.stage).fork(id.index).uniform() < cancellation.share;
  return is_chosen ? std::optional{cancellation.after} : std::nullopt;
}

}  // namespace inferometer::engine
