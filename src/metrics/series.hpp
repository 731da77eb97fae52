#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/bulk.hpp"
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

// An even sample is of the indexes whose keys are under a bound. Multiples of the golden ratio spread evenly,
// while every second index would keep only one of two URLs.
constexpr std::uint64_t sample_key(std::uint64_t index) { return (index + 1) * 0x9E3779B97F4A7C15; }

// A stage's attempts, or past a limit an even sample of them. Neither depends on the order of adding.
class Series final : public Bulk {
 public:
  static constexpr std::size_t limit = 65'536;

  void add(const Record& record);

  // By their start.
  std::vector<Attempt> in_order() const;

  std::size_t bytes() const override { return kept_.capacity() * sizeof(Kept); }
  void pack(std::string& out) const override { pack_items(out, kept_); }
  void drop() override { kept_ = std::vector<Kept>{}; }
  void unpack(std::string_view& in) override;

 private:
  struct Kept {
    std::uint64_t key;
    Attempt attempt;
  };

  void thin(std::size_t from);

  std::vector<Kept> kept_;
  // The sample is of the keys with so many leading zeros or more. Its size includes what was packed.
  int least_zeros_ = 0;
  std::size_t size_ = 0;
  std::array<std::uint32_t, 65> size_by_zeros_{};
};

}  // namespace inferometer::metrics
