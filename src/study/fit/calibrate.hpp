#pragma once

#include <stop_token>
#include <string>

#include "model/plan.hpp"
#include "run/run.hpp"
#include "study/fit/fit.hpp"

namespace inferometer::study {

struct Calibrated {
  run::Outcome outcome = run::Outcome::passed;
  std::string account;  // Empty if the run gave nothing to fit.
};

// Sends the loads that pin a profile down, and fits one. The plan's one stage gives the highest concurrency
// and the time for them all, and its data the usual lengths. Throws Error.
Calibrated calibrate(Plan plan, const sim::KnownLimits& known, run::Observer& observer,
                     const std::stop_token& stop, bool colour);

}  // namespace inferometer::study
