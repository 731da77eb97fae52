#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <queue>
#include <utility>
#include <vector>

#include "base/time.hpp"

namespace inferometer::shards {

// The most spans that were open at once. Its memory follows that number, and not the number of spans.
class Overlap {
 public:
  // Spans come in the order of their ends, or at most `disorder` places from it.
  explicit Overlap(std::size_t disorder = 16384) : disorder_{disorder} {}

  void add(Duration start, Duration end);
  std::int64_t finish();

 private:
  using Span = std::pair<Duration, Duration>;  // Its end, then its start.

  void count_earliest();

  std::size_t disorder_;
  std::priority_queue<Span, std::vector<Span>, std::greater<>> waiting_;
  // The ends just before which more were open than at any later one, each with how many more than at the
  // next.
  std::map<Duration, std::int64_t> leads_;
  std::int64_t peak_ = 0;  // The sum of those.
};

}  // namespace inferometer::shards
