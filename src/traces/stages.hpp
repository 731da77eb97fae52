#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/plan/load.hpp"
#include "schedule/arrivals.hpp"

namespace inferometer::workload {

class Trace;

// What a stage comes to once the traces are known.
struct Stage {
  std::optional<std::uint64_t> count;  // With skipped requests. Absent: as many as `length` allows.
  std::optional<Duration> length;
  std::optional<schedule::OpenLoop> open_loop;
  // Request i has the number first_number + i * number_step.
  std::uint64_t first_number = 0, number_step = 1;
};

// `times` and `lengths` are the traces that give those, or null.
std::vector<Stage> lay_out_stages(const LoadPlan& load, const Trace* times, const Trace* lengths);

// The load of `first`, for as long as the warm-up lasts.
Stage lay_out_warmup(const WarmupPlan& warmup, const Stage& first);

// To `count` requests, at the same rate or at the first of the same `times`.
void shorten(Stage& stage, std::uint64_t count, const Trace* times);

}  // namespace inferometer::workload
