#include "run/load_summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "report/prediction.hpp"

namespace inferometer::run {
namespace {

struct Level {
  double value;
  std::string_view unit;
};

Level level_of(const StagePlan& stage) {
  if (stage.sessions && stage.sessions->rate) return {*stage.sessions->rate, "sessions a second"};
  if (stage.sessions) return {static_cast<double>(stage.sessions->concurrent), "sessions at a time"};
  if (stage.concurrency) return {static_cast<double>(*stage.concurrency), "at a time"};
  return {stage.rate.value_or(0), "a second"};
}

std::string describe_pace(const LoadPlan& load) {
  if (load.sweep) return "at rates up to saturation";
  if (load.search) return "at the loads that the search chooses";
  if (load.all_at_once) return "all at once";
  const std::string stages = load.stages.size() > 1 ? " in " + count_of(load.stages.size(), "stage") : "";
  if (load.type == LoadType::trace_replay) return "at the trace's times" + stages;
  if (const StagePlan& first = load.stages.front(); first.ramp && stages.empty())
    return fmt::format("{:.8g} a second, ramped to {:.8g}", *first.rate, first.ramp->to);
  const auto [low, high] = std::ranges::minmax_element(
      load.stages, {}, [](const StagePlan& stage) { return level_of(stage).value; });
  const Level lowest = level_of(*low);
  const Level highest = level_of(*high);
  if (highest.value == 0) return "all sessions at once" + stages;
  const std::string from = lowest.value < highest.value ? fmt::format("{:.8g} to ", lowest.value) : "";
  return fmt::format("{}{:.8g} {}{}", from, highest.value, highest.unit, stages);
}

// In seconds, which hold a thousand stages of ten years.
std::optional<double> expected_seconds(const LoadPlan& load, const workload::Workload& workload) {
  if (load.search || load.all_at_once) return std::nullopt;
  const double pause = to_seconds(load.interval);
  if (load.sweep) return load.sweep->stages * (to_seconds(load.sweep->stage_duration) + pause);
  double seconds = -pause;
  for (const StageId id : workload.stages()) {
    const std::optional<Duration> length = workload.length(id);
    if (!length && id.phase != Phase::warmup) return std::nullopt;
    seconds += to_seconds(length.value_or(0s)) + (id.phase == Phase::warmup ? 0 : pause);
  }
  return seconds;
}

std::string roughly(double seconds) {
  constexpr double minute = 60;
  constexpr double hour = 60 * minute;
  constexpr double day = 24 * hour;
  if (seconds < 2 * minute) return fmt::format("{:.3g} s", seconds);
  if (seconds < 2 * hour) return fmt::format("{:.0f} min", seconds / minute);
  if (seconds < 2 * day) return fmt::format("{:.1f} hours", seconds / hour);
  return fmt::format("{:.0f} days", seconds / day);
}

// Such as "streamed, 20 a second, for about 1 min". The length is left out where only the server decides it.
std::string summarize_load(const RunInfo& info, const workload::Workload& workload) {
  std::string text = describe_pace(info.load);
  if (traits_of(info.api).generates()) text.insert(0, info.streaming ? "streamed, " : "not streamed, ");
  const std::optional<double> seconds = expected_seconds(info.load, workload);
  return seconds >= 0.1 ? fmt::format("{}, for about {}", text, roughly(*seconds)) : text;
}

}  // namespace

void announce(const RunInfo& info, const workload::Workload& workload) {
  std::optional<std::uint64_t> requests;
  if (!info.load.sweep && !info.load.search) requests = 0;
  for (std::uint32_t stage = 0; stage < info.load.stages.size() && requests; ++stage) {
    const auto count = workload.request_count({.stage = stage});
    requests = count ? std::optional{*requests + *count} : std::nullopt;
  }
  if (info.prediction) {
    log::info(fmt::format("Predicting {} on {}: {}", requests ? count_of(*requests, "request") : "requests",
                          report::describe_fleet(info.prediction->fleet), info.workload));
    return;
  }
  const std::string servers = info.urls.empty() ? info.url : count_of(info.urls.size(), "server");
  log::info(fmt::format("Sending {} to {}: {}; {}", requests ? count_of(*requests, "request") : "requests",
                        info.server_type == ServerType::sim ? "the built-in simulator" : servers,
                        info.workload, summarize_load(info, workload)));
}

}  // namespace inferometer::run
