#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/metrics.hpp"
#include "model/record.hpp"

namespace inferometer::metrics {

// One request that succeeded or failed. Times are seconds.
struct Attempt {
  double start = 0, end = 0;
  std::optional<double> ttft, tpot;
  double prompt_tokens = 0, output_tokens = 0;  // 0 if unknown.
  bool failed = false;
  std::array<std::optional<float>, appended_count> appended;  // Narrow, as many attempts are kept.

  // Or its speed. Absent for a failure, and for a metric without `has_one_a_request`.
  std::optional<double> time_of(Metric metric) const;

  // The share of its life that lies between two times.
  double share_within(double from, double to) const;
};

Attempt attempt_of(const Record& record);

// For one that was read from a result file: the metrics that follow from its TTFT and TPOT.
void derive_appended(Attempt& attempt);

// Of those attempts that have one, in their order.
std::vector<double> times_of(std::span<const Attempt> attempts, Metric metric);

// A stage's attempts, or past a limit an even sample of them. Neither depends on the order of adding.
class Series {
 public:
  static constexpr std::size_t limit = 65'536;

  void add(const Record& record);

  // By their start.
  std::vector<Attempt> in_order() const;

 private:
  struct Kept {
    std::uint64_t key;
    Attempt attempt;
  };

  std::vector<Kept> kept_;
  std::uint64_t highest_key_ = ~std::uint64_t{0};
};

}  // namespace inferometer::metrics
