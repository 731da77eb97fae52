#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/model/step_cost.hpp"

namespace inferometer::sim {

constexpr std::size_t batch_knots = 11;    // Up to 1,024 sequences.
constexpr std::size_t prefill_knots = 15;  // Up to 16,384 tokens.

// The work of the steps that a latency is made of. While the steps stay the same, the latency is linear in
// the cost's terms, so one replay gives its slope in all of them.
class Exposure {
 public:
  void add(const StepLoad& load, double steps);
  double seconds(const StepCost& cost) const;  // Of a cost that has all its knots, and no roofline.

 private:
  StepLoad load_;
  double steps_ = 0;
  std::array<double, batch_knots> by_batch_{};
  std::array<double, prefill_knots> by_prefill_{};
};

// The steps that one replica took.
class StepLog {
 public:
  struct Span {
    Instant from, to;
    double weight = 1;
  };

  void add(const StepCost& cost, StepLoad first, std::int64_t steps, Instant end);
  // Adds the steps within each span, by its weight.
  void expose(std::span<const Span> spans, Exposure& exposure) const;

 private:
  struct Run {
    Instant start, end;
    StepLoad load;  // Of the middle step.
    double steps = 1;
  };

  std::vector<Run> runs_;
};

}  // namespace inferometer::sim
