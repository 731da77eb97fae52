#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace inferometer::metrics {

// Counts lengths in bins of one width, which doubles until few bins span them all.
class LengthBins {
 public:
  static constexpr std::int64_t max_bins = 60;

  void add(std::optional<std::int64_t> length);

  std::int64_t width() const { return width_; }
  // Bin n starts at n times the width. Empty ones are left out.
  const std::map<std::int64_t, std::uint64_t>& counts() const { return counts_; }

 private:
  std::int64_t width_ = 1;
  std::map<std::int64_t, std::uint64_t> counts_;
};

}  // namespace inferometer::metrics
