#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/time.hpp"

namespace inferometer::sim {

// The work in one step, summed over its sequences. A pair is a new token and one that it attends to.
struct StepLoad {
  double prefill_tokens = 0, prefill_pairs = 0;
  double decode_tokens = 0, decode_pairs = 0;
  double context_tokens = 0;  // Old and new.

  void add_prefill(std::int64_t old_tokens, std::int64_t new_tokens);
  void add_decode(std::int64_t old_tokens, std::int64_t new_tokens);
};

// Where a count of tokens lies on a curve with `knots` values: `share` of the way from one to the next.
struct CurvePlace {
  CurvePlace(double tokens, std::size_t knots);

  std::size_t from = 0, to = 0;
  double share = 0;
};

// All in seconds.
struct StepCost {
  // A step is bound by arithmetic or by memory traffic, whichever takes longer.
  struct Roofline {
    double compute_per_token = 0, compute_per_pair = 0;
    double read_weights = 0, read_per_context_token = 0;
  };

  Roofline roofline;
  // These add to it. A fitted profile has only these.
  double overhead = 0;
  double prefill_overhead = 0;  // Of a step with any prompt tokens.
  double per_prefill_token = 0, per_prefill_pair = 0, per_decode_token = 0, per_context_token = 0;
  // At 1, 2, 4, 8 ... tokens, and straight between them. The last holds beyond.
  std::vector<double> by_batch;    // By decode tokens.
  std::vector<double> by_prefill;  // By prompt tokens, of a step with any.

  Duration of(const StepLoad& load) const;
  void scale(double factor);
};

}  // namespace inferometer::sim
