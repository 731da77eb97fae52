#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <vector>

#include "base/random.hpp"
#include "report/tally.hpp"
#include "schedule/arrivals.hpp"
#include "support/records.hpp"

namespace inferometer {

// Serves so many requests at once, in order, a token every 100 ms. It needs no clock.
struct SlotServer {
  int slots = 1'000'000;
  int tokens = 10;
  bool varies = false;  // Lengths are then even from 1 to twice `tokens`, less one.
  bool streams = true;

  std::vector<Record> serve(const StagePlan& stage, Arrival arrival = Arrival::scaled, Seed seed = 1) const {
    using Times = std::priority_queue<Duration, std::vector<Duration>, std::greater<>>;
    const std::uint64_t count = stage.num_requests.value();
    schedule::Arrivals arrivals{
        {arrival, stage.rate.value_or(1), 1, count, stage.duration.value_or(1s)}, seed, 0};
    Rng rng{seed};
    Times busy;
    Times in_flight;
    const auto take = [](Times& times, std::int64_t limit) {
      if (std::ssize(times) < limit) return Duration{};
      const Duration first = times.top();
      times.pop();
      return first;
    };
    std::vector<Record> records;
    for (std::uint64_t index = 0; index < count; ++index) {
      const Duration start = stage.concurrency ? take(in_flight, *stage.concurrency) : arrivals.next();
      const Duration wait = std::max(take(busy, slots), start) - start;
      const int length =
          varies ? 1 + static_cast<int>(rng.below(static_cast<std::uint64_t>(2 * tokens - 1))) : tokens;
      std::vector<Chunk> chunks;
      for (int token = 1; token <= length; ++token) chunks.push_back({wait + token * 100ms});
      Record& record = records.emplace_back(streamed_reply(start, chunks, wait + length * 100ms));
      record.id.index = index;
      if (!streams) record.chunks.clear();
      busy.push(record.end);
      in_flight.push(record.end);
    }
    return records;
  }
};

inline StagePlan at_rate(double rate, double seconds) {
  return {.rate = rate,
          .num_requests = static_cast<std::uint64_t>(rate * seconds),
          .duration = from_seconds(seconds)};
}

// Of a run whose stages all completed.
inline RunInfo run_of(std::vector<StagePlan> stages) {
  RunInfo info;
  info.load.type = stages.front().concurrency ? LoadType::concurrent : LoadType::constant;
  for (std::uint32_t stage = 0; stage < stages.size(); ++stage) info.results.push_back({.stage = stage});
  info.load.stages = std::move(stages);
  return info;
}

inline report::RunSections sections_of(const RunInfo& info, const std::vector<std::vector<Record>>& stages) {
  report::Tally tally{info};
  for (std::uint32_t stage = 0; stage < stages.size(); ++stage) {
    for (const Record& record : stages[stage]) tally.add(in_stage(stage, record));
  }
  return tally.sections();
}

}  // namespace inferometer
