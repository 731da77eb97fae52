#include "traces/stages.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "traces/point_items.hpp"
#include "traces/trace.hpp"

namespace inferometer::workload {
namespace {

std::optional<std::uint64_t> count_requests(const LoadPlan& load, std::size_t stage, const Trace* lengths) {
  const StagePlan& plan = load.stages[stage];
  if (!lengths) return plan.num_requests;
  if (load.single_pass && plan.num_requests)
    return std::min<std::uint64_t>(*plan.num_requests, lengths->size());
  if (plan.num_requests && *plan.num_requests != lengths->size()) {
    log::warning(
        {.problem = fmt::format("stage {} sends the {} of data.trace, not {}", stage,
                                count_of(lengths->size(), "request"), with_commas(*plan.num_requests)),
         .hint = "the trace's start and duration choose fewer"});
  }
  return lengths->size();
}

Stage replay_stage(std::uint64_t count, std::size_t stage, const Trace& times, bool counted_by_data) {
  if (count > times.size()) {
    throw Error{Diagnostic{
        .file = times.plan().file,
        .problem = fmt::format("stage {} has {}, but load.trace has times for only {}", stage,
                               count_of(count, "request"), with_commas(times.size())),
        .hint = counted_by_data ? "data.trace sets the count: give both traces the same file and window"
                                : "ask for fewer, or leave out load.stages to replay every row"}};
  }
  times.refuse_long_gap(count);
  return {.count = count, .length = times.time_of(count)};
}

Stage open_stage(const LoadPlan& load, std::size_t stage, std::uint64_t count, bool counted_by_data) {
  const StagePlan& plan = load.stages[stage];
  const double rate = plan.rate.value();
  const double seconds = static_cast<double>(count) / rate;
  if (seconds > max_seconds) {
    throw Error{fmt::format("stage {} would take more than ten years: {} at {:g} a second", stage,
                            count_of(count, "request"), rate),
                "raise the rate"};
  }
  // Fitting a trace's rows into the duration would change the rate, which is what is being tested.
  const Duration length = plan.duration && !counted_by_data ? *plan.duration : from_seconds(seconds);
  return {.count = count,
          .length = length,
          .open_loop = schedule::OpenLoop{load.arrival, rate, load.burstiness, count, length,
                                          load.python_arrivals, plan.ramp, load.generator}};
}

// Numbers stay small and dense, as the first words of a prompt spell them. The endless stages take turns at
// those after the rest, since how many each uses depends on the server.
void number_requests(std::vector<Stage>& stages) {
  std::uint64_t next = 0;
  for (Stage& stage : stages) {
    stage.first_number = next;
    next += stage.count.value_or(0);
  }
  const auto endless = std::ranges::count_if(stages, [](const Stage& stage) { return !stage.count; });
  for (Stage& stage : stages) {
    if (stage.count) continue;
    stage.first_number = next++;
    stage.number_step = static_cast<std::uint64_t>(endless);
  }
}

}  // namespace

std::vector<Stage> lay_out_stages(const LoadPlan& load, const Trace* times, const Trace* lengths) {
  std::vector<Stage> stages;
  for (std::size_t i = 0; i < load.stages.size(); ++i) {
    const std::optional<std::uint64_t> count = draws_points(load) && lengths
                                                   ? requests_of_point(load.stages[i], *lengths)
                                                   : count_requests(load, i, lengths);
    if (times) {
      stages.push_back(replay_stage(count.value_or(times->size()), i, *times, lengths != nullptr));
    } else if (load.type == LoadType::concurrent || load.type == LoadType::trace_session_replay) {
      stages.push_back({.count = count, .length = load.stages[i].duration});
    } else {
      stages.push_back(open_stage(load, i, count.value(), lengths != nullptr));
    }
  }
  number_requests(stages);
  return stages;
}

void shorten(Stage& stage, std::uint64_t count, const Trace* times) {
  stage.count = count;
  if (times) stage.length = times->time_of(count);
  if (!stage.open_loop) return;
  stage.open_loop->count = count;
  stage.length = stage.open_loop->length = from_seconds(static_cast<double>(count) / stage.open_loop->rate);
}

Stage lay_out_warmup(const WarmupPlan& warmup, const Stage& first) {
  Stage stage = first;
  stage.count = warmup.num_requests;
  stage.length = warmup.duration;
  if (!stage.open_loop) return stage;
  schedule::OpenLoop& loop = *stage.open_loop;
  loop.ramp.reset();
  loop.generator = Generator::own;
  const double asked =
      warmup.duration ? loop.rate * to_seconds(*warmup.duration) : static_cast<double>(*warmup.num_requests);
  if (asked / loop.rate > max_seconds)
    throw Error{"the warm-up would take more than ten years", "ask for fewer requests"};
  stage.count = loop.count = static_cast<std::uint64_t>(std::max(asked + 1e-6, 1.0));
  stage.length = loop.length = from_seconds(asked / loop.rate);
  return stage;
}

}  // namespace inferometer::workload
