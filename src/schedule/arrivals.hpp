#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/random.hpp"
#include "base/time.hpp"
#include "model/plan/load.hpp"

namespace inferometer::schedule {

class NumpyLegacy;
class PythonRandom;

struct OpenLoop {
  Arrival arrival = Arrival::scaled;
  double rate = 1;        // Requests a second.
  double burstiness = 1;  // The shape of `gamma` and `scaled` gaps.
  std::uint64_t count = 0;
  Duration length{};       // What `scaled` gaps add up to.
  bool as_python = false;  // As `LoadPlan::python_arrivals`.
  std::optional<RateRamp> ramp;
  Generator generator = Generator::own;
};

// Of the gap before request `index`, in requests a second.
double rate_at(const OpenLoop& loop, std::uint64_t index);

// The due times of an open loop, from the stage's start. It sees no clock and no reply, so a slow server
// cannot slow it.
class Arrivals {
 public:
  Arrivals(const OpenLoop& loop, Seed seed, std::uint32_t stage);

  // Never less than the last. Call it at most `count` times.
  Duration next();

 private:
  double next_seconds();
  double next_scaled();
  double next_gap();
  Duration next_as_python();

  OpenLoop loop_;
  Rng rng_;
  std::uint64_t index_ = 0;
  double sum_ = 0;  // Of the draws so far. Rounding each gap to nanoseconds first would drift.
  std::shared_ptr<PythonRandom> python_;  // In place of `rng_`.
  Duration python_time_{};
  std::shared_ptr<NumpyLegacy> numpy_;  // The same.
  double numpy_total_ = 0;              // Of all its gaps, if they are to be scaled.
};

}  // namespace inferometer::schedule
