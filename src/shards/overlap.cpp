#include "shards/overlap.hpp"

#include <iterator>

namespace inferometer::shards {

void Overlap::add(Duration start, Duration end) {
  if (start >= end) return;
  waiting_.emplace(end, start);
  if (waiting_.size() > disorder_) count_earliest();
}

std::int64_t Overlap::finish() {
  while (!waiting_.empty()) count_earliest();
  return peak_;
}

// The span was open at every end since its start, so only the last end before that loses ground.
void Overlap::count_earliest() {
  const auto [end, start] = waiting_.top();
  waiting_.pop();
  if (const auto after = leads_.upper_bound(start); after == leads_.begin()) {
    ++peak_;
  } else if (const auto before = std::prev(after); --before->second == 0) {
    leads_.erase(before);
  }
  ++leads_[end];
}

}  // namespace inferometer::shards
