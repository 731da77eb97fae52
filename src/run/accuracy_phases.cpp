#include "run/accuracy_phases.hpp"

#include <fmt/core.h>

#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "datasets/samples.hpp"
#include "model/plan/accuracy.hpp"

namespace inferometer::run {
namespace {

// The limits on faults and the number of threads stay. All that would end a stage early or change its
// requests goes.
LoadPlan load_of_phase(LoadPlan load, const AccuracyPlan& accuracy, std::uint64_t samples) {
  StagePlan stage{.num_requests = samples};
  if (accuracy.concurrency) {
    stage.concurrency = accuracy.concurrency;
    load.type = LoadType::concurrent;
    load.all_at_once = false;
    load.max_in_flight.reset();
  } else {
    stage.rate = load.stages.front().rate;
    stage.concurrency = load.stages.front().concurrency;
  }
  load.stages = {stage};
  load.ramp_up = {};
  load.trace.reset();
  load.cancellation = {};
  load.breakers.clear();
  load.warmup.reset();
  load.cache.mode = CacheMode::keep;
  load.adapters.clear();
  load.sweep.reset();
  load.search.reset();
  load.until_precise.reset();
  load.on_overload = OnOverload::go_on;
  load.time_limit.reset();
  load.drain_timeout = accuracy.drain_timeout;
  return load;
}

}  // namespace

void count_accuracy_rows(Plan& plan) {
  if (!plan.accuracy) return;
  auto counted = std::make_shared<AccuracyPlan>(*plan.accuracy);
  for (AccuracyDataset& dataset : counted->datasets) {
    dataset.rows = workload::count_samples(dataset);
    if (dataset.rows > max_samples / dataset.repeats) {
      throw Error{fmt::format("the accuracy dataset \"{}\" comes to more than {}", dataset.name,
                              count_of(max_samples, "sample")),
                  "ask for fewer rows or repeats"};
    }
  }
  plan.accuracy = std::move(counted);
}

std::uint32_t accuracy_phase_count(const Plan& plan) {
  return plan.accuracy ? static_cast<std::uint32_t>(plan.accuracy->datasets.size()) : 0;
}

bool measures_performance(const Plan& plan) { return !plan.accuracy || !plan.accuracy->only; }

Plan plan_of_accuracy_phase(const Plan& plan, std::uint32_t number) {
  const AccuracyDataset& dataset = plan.accuracy->datasets.at(number);
  Plan phase = plan;
  phase.accuracy.reset();
  phase.data = dataset.data;
  phase.data.scored = std::make_shared<AccuracyDataset>(dataset);
  phase.data.overflow = Overflow::send;  // A prompt that the server refuses scores 0.
  phase.load = load_of_phase(plan.load, *plan.accuracy, dataset.samples());
  phase.server.ignore_eos = false;
  phase.server.profiled_urls.clear();
  phase.api.extra_body = dataset.extra_body;
  phase.api.response_format.clear();
  phase.api.structured_output.reset();
  return phase;
}

std::string announce_accuracy_phase(const Plan& phase) {
  const AccuracyDataset& dataset = *phase.data.scored;
  return fmt::format("Sending {} of {} for accuracy", count_of(dataset.samples(), "sample"), dataset.name);
}

std::string describe_accuracy(const Plan& plan) {
  std::string names;
  for (const AccuracyDataset& dataset : plan.accuracy->datasets)
    names += (names.empty() ? "" : ", ") + dataset.name;
  return "only accuracy, on " + names;
}

}  // namespace inferometer::run
