#include "engine/control/slots.hpp"

#include <algorithm>

namespace inferometer::engine {

std::optional<Duration> Slots::next_unused() const {
  if (!size_) return Duration{};
  if (unused_ >= stripe_.slots(*size_)) return std::nullopt;
  return from_seconds(to_seconds(ramp_up_) * static_cast<double>(stripe_.place_of(unused_)) /
                      static_cast<double>(*size_));
}

std::optional<Duration> Slots::free_since() const {
  const std::optional<Duration> unused = next_unused();
  if (returned_.empty()) return unused;
  return std::min(returned_.top(), unused.value_or(Duration::max()));
}

void Slots::take() {
  if (free_since() == next_unused()) {
    unused_ += step_;
  } else {
    returned_.pop();
  }
}

void Slots::give_back(Duration at) {
  if (size_) returned_.push(at);
}

}  // namespace inferometer::engine
