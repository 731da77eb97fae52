#include "engine/slots.hpp"

#include <algorithm>
#include <limits>

#include "schedule/stripe.hpp"

namespace inferometer::engine {

Slots::Slots(const LoadPlan& load, const StagePlan& stage, Instant start, int thread, int threads)
    : closed_loop_{stage.concurrency.has_value()}, open_loop_free_since_{start} {
  const std::int64_t cap = load.max_in_flight.value_or(std::numeric_limits<std::int64_t>::max());
  const schedule::Stripe stripe{load, stage};
  if (!closed_loop_) {
    const std::int64_t own = stripe.slots(cap);
    open_loop_free_ = own / threads + (thread < own % threads ? 1 : 0);
    return;
  }
  if (stage.duration) stop_ = start + *stage.duration;
  const std::int64_t level = std::min(*stage.concurrency, cap);
  for (std::int64_t slot = thread; slot < stripe.slots(level); slot += threads) {
    const auto place = static_cast<double>(stripe.place_of(slot));
    release(start + from_seconds(to_seconds(load.ramp_up) * place / static_cast<double>(level)));
  }
}

std::optional<Instant> Slots::free_since() const {
  if (closed_loop_) return free_.empty() ? std::nullopt : std::optional{free_.top()};
  return open_loop_free_ > 0 ? std::optional{open_loop_free_since_} : std::nullopt;
}

void Slots::occupy() {
  if (closed_loop_) {
    free_.pop();
  } else {
    --open_loop_free_;
  }
}

void Slots::release(Instant at, Duration rest) {
  if (!closed_loop_) {
    if (open_loop_free_++ == 0) open_loop_free_since_ = at;
  } else if (at + rest < stop_) {
    free_.push(at + rest);
  }
}

}  // namespace inferometer::engine
