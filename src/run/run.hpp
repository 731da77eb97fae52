#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>

#include "base/error.hpp"
#include "model/plan.hpp"
#include "report/run_output.hpp"
#include "run/observer.hpp"

namespace inferometer::run {

// The values are the exit codes, which shards also pass each other in their files.
enum class Outcome : std::uint8_t { passed = 0, error = 1, gate_failed = 3, nothing_succeeded = 4 };

// Asks the server and the hub for what the plan leaves open, sends the load, scores accuracy, and writes and
// uploads the reports. Throws Error for what goes wrong before the first request.
Outcome execute(Plan plan, Observer& observer, const std::stop_token& stop);

class Sender;
class ShardRun;

// For what builds on a run.
struct Variation {
  Plan (*first)(const Plan&) = nullptr;  // The stages to check and send first, if not the plan's own.
  std::function<void(Sender&)> measure;  // Sends those, and any that it chooses from their results.
  ShardRun* shard = nullptr;
};

Outcome execute(Plan plan, Observer& observer, const std::stop_token& stop, const Variation& variation);

Outcome judge(const report::RunOutcome& found, bool had_error, bool failed_gate, bool strict);
Diagnostic out_of_memory();

}  // namespace inferometer::run
