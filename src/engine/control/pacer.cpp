#include "engine/control/pacer.hpp"

namespace inferometer::engine {

Pacer::Pacer(const LoadPlan& load, const StagePlan& stage, Lane lane)
    : slots_{schedule::tightest(stage.concurrency, load.max_in_flight), stage.concurrency ? load.ramp_up : 0s,
             schedule::Stripe{load, stage}, lane},
      is_closed_loop_{stage.concurrency.has_value()} {
  if (is_closed_loop_ && stage.duration) sends_until_ = *stage.duration;
}

std::optional<Pacer::Start> Pacer::next(std::optional<Duration> planned) const {
  const std::optional<Duration> free_since = slots_.free_since();
  if (is_stopped_ || !free_since || *free_since >= sends_until_) return std::nullopt;
  const Duration due = planned.value_or(*free_since);
  return Start{due, due < *free_since};
}

void Pacer::on_start() {
  slots_.take();
  ++in_flight_;
}

void Pacer::on_end(Duration at, bool was_sent) {
  slots_.give_back(at + (is_closed_loop_ && !was_sent ? rest_after_no_connection : 0s));
  --in_flight_;
}

void Pacer::let_go() {
  stop();
  in_flight_ = 0;
}

}  // namespace inferometer::engine
