#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "engine/virtual/virtual_transport.hpp"
#include "metrics/targets.hpp"
#include "run/model_text.hpp"
#include "sim/model/profile.hpp"
#include "workload/workload.hpp"

namespace inferometer::study {

// Predicts one workload again and again, and keeps nothing but whether it met its targets.
class Trials {
 public:
  struct Setup {
    std::int64_t replicas = 1;
    double slowness = 1;                                       // Of the steps.
    double speed = 1;                                          // Of the arrivals.
    std::optional<std::span<const workload::Ticket>> tickets;  // In place of the workload's.
    std::optional<std::int64_t> prefill_replicas;              // In place of the plan's.
    bool must_keep_up = false;  // Even a trace then fails if its queue keeps growing.
  };

  struct Stopped {};  // Thrown once `stop` is asked for.

  // `plan` has assumed its fleet.
  Trials(Plan plan, sim::Profile profile, const run::ModelText& text, std::stop_token stop);

  // It ends as soon as it cannot pass.
  bool passes(const Setup& setup) const;

  const Plan& plan() const { return plan_; }
  const workload::Workload& workload() const { return workload_; }

 private:
  Plan plan_;
  sim::Profile profile_;
  workload::Workload workload_;
  std::stop_token stop_;
};

// The least count up to `most` that passes, given that more never does harm. It starts from `guess`.
std::optional<std::int64_t> fewest_passing(std::int64_t guess, std::int64_t most,
                                           const std::function<bool(std::int64_t)>& passes);

}  // namespace inferometer::study
