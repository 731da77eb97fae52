#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

constexpr double max_requests = 1e15;

Setting session_key(Setting setting) {
  return std::move(setting).needs("load.type", {"trace_session_replay"});
}

}  // namespace

Setting stages_setting() {
  std::vector<Setting> keys{
      number("rate", "Requests a second, in an open loop.").above(0).at_most(1e9),
      number("end_rate", "Moves the rate to this, request by request. It needs `num_requests`.")
          .above(0)
          .at_most(1e9)
          .needs("load.arrival", {"exponential", "gamma", "even"}),
      choice("ramp", "How it moves. Unset: `linear`.", words_of<RampShape>()),
      seconds("duration",
              "An open loop sends `rate` times this many requests. A closed loop starts "
              "none after it, and a stage of sessions starts no session.")
          .above(0),
      integer("num_requests", "Requests to send, in place of `duration`.").within(1, max_requests),
      integer("concurrency_level", "Requests kept in flight.")
          .within(1, 1e7)
          .needs("load.type", {"concurrent"}),
      distribution("input_distribution", "Prompt lengths in this stage, in place of the data's."),
      distribution("output_distribution", "Reply lengths in this stage."),
      session_key(integer("concurrent_sessions", "Sessions kept open; 0 is no limit.").within(0, 1e7)),
      session_key(number("session_rate", "Sessions started a second.").above(0).at_most(1e9)),
      session_key(
          integer("num_sessions", "Sessions to run. Unset: all that remain.").within(1, max_requests)),
      session_key(seconds("timeout", "The limit on the stage.").above(0)),
  };
  return list_of(block("stages", "Run in order. A trace replay needs none.", std::move(keys)))
      .defaults_to("[]");
}

namespace {

// In binary, 0.29 x 100 is just under 29.
double requests_in(double rate, double seconds) { return std::floor(rate * seconds * (1 + 1e-15) + 1e-9); }

StagePlan read_open_loop(const Node& stage, Findings& findings) {
  const auto rate = stage["rate"].optional_number();
  const auto seconds = stage["duration"].optional_number();
  const auto written_count = stage["num_requests"].optional_number();
  if (!rate || (!seconds && !written_count)) {
    findings.refuse(stage, "needs rate, with duration or num_requests",
                    "such as {rate: 10, duration: 60}; for a closed loop, set load.type to concurrent");
    return {};
  }
  const double count = seconds ? requests_in(*rate, *seconds) : *written_count;
  const double length = seconds.value_or(count / *rate);
  if (count < 1) {
    findings.refuse(
        stage, fmt::format("would send nothing: {} a second for {} s is under one request", *rate, length),
        "raise rate or duration");
  } else if (count > max_requests || length > max_seconds) {
    findings.refuse(stage, "is over the limit of 1e15 requests or ten years");
  } else if (written_count && *written_count != count) {
    findings.refuse(stage["num_requests"],
                    fmt::format("disagrees with rate and duration, which give {}", count),
                    "remove duration or num_requests");
  } else {
    return {
        .rate = rate, .num_requests = static_cast<std::uint64_t>(count), .duration = from_seconds(length)};
  }
  return {};
}

void read_ramp(Node& stage, StagePlan& plan, Findings& findings) {
  const std::optional<double> to = stage["end_rate"].optional_number();
  if (!to) {
    findings.drop(stage.at("ramp"), "without end_rate");
    return;
  }
  if (!plan.rate || stage["duration"].is_set()) {
    findings.refuse(stage["end_rate"], "needs rate and num_requests, and no duration");
    return;
  }
  plan.ramp = {*to, from_name<RampShape>(stage["ramp"].text).value_or(RampShape::linear)};
  const double from = *plan.rate;
  if (*to == from) return;
  const double mean_gap = plan.ramp->shape == RampShape::linear ? std::log(*to / from) / (*to - from)
                                                                : (1 / from - 1 / *to) / std::log(*to / from);
  plan.duration = from_seconds(std::min(mean_gap * static_cast<double>(*plan.num_requests), max_seconds));
}

StagePlan read_closed_loop(Node& stage, Findings& findings) {
  const Node& count = stage["num_requests"];
  if (!stage["concurrency_level"].is_set() || (!count.is_set() && !stage["duration"].is_set())) {
    findings.refuse(stage, "needs concurrency_level, with num_requests or duration",
                    "such as {concurrency_level: 8, num_requests: 200}");
    return {};
  }
  StagePlan plan{.concurrency = stage["concurrency_level"].integer()};
  if (!count.is_set()) {
    if (stage["rate"].is_set()) findings.refuse(stage["rate"], "cannot apply to a closed loop", "remove it");
    plan.duration = stage["duration"].seconds();
    return plan;
  }
  // inference-perf saves every closed loop with these two values.
  const bool is_filler =
      stage["rate"].optional_number() == count.number() && stage["duration"].optional_number() == 1;
  for (const char* key : {"rate", "duration"}) {
    if (is_filler) stage.at(key).clear();
    findings.drop(stage.at(key), "in a closed loop that has num_requests");
  }
  plan.num_requests = count.integer();
  return plan;
}

StagePlan read_replay(Node& stage, bool has_data_trace, Findings& findings) {
  if (has_data_trace) {
    for (const char* key : {"duration", "num_requests"}) {
      constexpr std::string_view problem = "has no effect when a trace gives both times and lengths";
      const std::string hint = "load.trace.duration shortens a replay";
      // inference-perf demands a rate and a duration here, and uses neither.
      if (stage[key].is_set() && stage["rate"].is_set()) findings.warn(stage[key], problem, hint);
      if (stage[key].is_set() && !stage["rate"].is_set()) findings.unused(stage[key], problem, hint);
      stage.at(key).clear();
    }
  }
  if (stage["duration"].is_set()) return read_open_loop(stage, findings);
  return {.rate = stage["rate"].optional_number(), .num_requests = stage["num_requests"].optional_integer()};
}

StagePlan read_session_stage(Node& stage, Findings& findings) {
  for (const char* key : {"rate", "num_requests"}) {
    if (stage[key].is_set())
      findings.refuse(stage[key], "cannot apply to a stage of sessions", "use session_rate and num_sessions");
  }
  SessionStagePlan sessions;
  sessions.concurrent = stage["concurrent_sessions"].optional_integer().value_or(0);
  sessions.rate = stage["session_rate"].optional_number();
  sessions.count = stage["num_sessions"].optional_integer();
  sessions.timeout = stage["timeout"].optional_seconds();
  const std::optional<Duration> duration = stage["duration"].optional_seconds();
  if (!sessions.rate && !stage["concurrent_sessions"].is_set()) {
    findings.refuse(stage, "needs concurrent_sessions or session_rate",
                    "such as {concurrent_sessions: 8, num_sessions: 100}");
  } else if (duration && !sessions.rate && sessions.concurrent == 0) {
    findings.refuse(stage["duration"], "has no meaning when all sessions start at once",
                    "limit them with concurrent_sessions or session_rate, or use timeout");
  }
  return {.duration = duration, .sessions = sessions};
}

std::optional<Distribution> read_own_lengths(Node& node, const DataPlan& data, Findings& findings) {
  if (node.is_set() && (!traits_of(data.type).draws_lengths || data.trace || !data.mix.empty())) {
    findings.refuse(node,
                    "applies only to random, synthetic or mock data, without a trace of lengths or a mix");
  }
  return read_length_distribution(node, data, findings);
}

}  // namespace

void read_stages(Node& stages, Plan& plan, Findings& findings) {
  LoadPlan& load = plan.load;
  for (Node& stage : stages.children) {
    if (load.type == LoadType::trace_replay) {
      load.stages.push_back(read_replay(stage, plan.data.trace && !load.single_pass, findings));
    } else if (load.type == LoadType::trace_session_replay) {
      load.stages.push_back(read_session_stage(stage, findings));
    } else {
      load.stages.push_back(load.type == LoadType::concurrent ? read_closed_loop(stage, findings)
                                                              : read_open_loop(stage, findings));
    }
    read_ramp(stage, load.stages.back(), findings);
    if (load.generator != Generator::own && load.stages.back().num_requests > 100'000'000U)
      findings.refuse(stage, "has over 100,000,000 requests, too many for load.generator", "remove that key");
    load.stages.back().input_length = read_own_lengths(stage.at("input_distribution"), plan.data, findings);
    load.stages.back().output_length = read_own_lengths(stage.at("output_distribution"), plan.data, findings);
  }
  if (!load.stages.empty()) return;
  load.stages.emplace_back();
  if (load.type == LoadType::trace_session_replay) {
    findings.refuse(stages, "is missing or empty",
                    "write stages such as [{concurrent_sessions: 8, num_sessions: 100}]");
  } else if (load.type != LoadType::trace_replay) {
    findings.refuse(stages, "is missing or empty",
                    "give --rate N or --concurrency N, or write stages such as [{rate: 10, duration: 60}]");
  }
}

}  // namespace inferometer::config
