#pragma once

#include <deque>
#include <numeric>
#include <vector>

#include "sim/model/scheduler.hpp"

namespace inferometer::sim {

inline Instant at(Duration time) { return Instant{time}; }

// The blocks of a text. Equal numbers stand for equal texts.
inline BlockHashes text(std::uint64_t number, std::size_t blocks) {
  std::vector<std::uint64_t> hashes(blocks);
  std::iota(hashes.begin(), hashes.end(), number << 32U);
  return {.prompt = std::make_shared<const std::vector<std::uint64_t>>(std::move(hashes))};
}

struct Probe final : Scheduler::Sequence {
  void on_admission(const Admission& given) override {
    admission = given;
    if (given.answer == Answer::admitted) admitted = given.at;
  }

  void on_tokens_due(std::int64_t total, Instant since) override {
    totals.push_back(total);
    times.push_back(since.time_since_epoch());
  }

  Admission admission;
  std::optional<Instant> admitted;
  std::vector<std::int64_t> totals;
  std::vector<Duration> times;
};

struct Bench {
  explicit Bench(const SchedulerSettings& settings) : scheduler{make_scheduler(settings)} {}

  Probe& submit(Demand demand) {
    Probe& probe = probes.emplace_back();
    accepted.push_back(scheduler->submit(probe, std::move(demand)));
    return probe;
  }

  Probe& submit(Duration arrival, std::int64_t output, std::int64_t prompt = 1, BlockHashes blocks = {}) {
    return submit({.arrival = at(arrival),
                   .prompt_tokens = prompt,
                   .output_tokens = output,
                   .blocks = std::move(blocks)});
  }

  // Never late, so that each token is heard of at its own time.
  void run() const {
    while (scheduler->next_deadline() != Instant::max()) scheduler->advance(scheduler->next_deadline());
  }

  std::unique_ptr<Scheduler> scheduler;
  std::deque<Probe> probes;
  std::vector<bool> accepted;
};

}  // namespace inferometer::sim
