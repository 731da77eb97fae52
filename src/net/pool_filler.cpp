#include "net/pool_filler.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::net {
namespace {

// Enough to hide a distant server's round trips, and too few to overflow its listen queue.
constexpr std::size_t most_at_once = 32;
constexpr std::size_t most_spare = 256;
constexpr Duration beat = 250ms;

}  // namespace

PoolFiller::PoolFiller(EventLoop& loop, HttpClient& client)
    : client_{client}, beat_{loop.timers(), [this] { on_beat(); }} {}

void PoolFiller::fill(PoolSize size, std::promise<Outcome> outcome) {
  size_ = size;
  outcome_ = std::move(outcome);
  failure_.reset();
  client_.close_stale(client_.endpoint().max_idle / 2);
  left_ = size.ahead - std::min(size.ahead, client_.connections());
  go_on_filling();
  if (size.most > 0) beat_.set(now() + beat);
}

void PoolFiller::go_on_filling() {
  for (; left_ > 0 && !failure_ && opening() < most_at_once; --left_) open_one();
  if (opening() == 0) std::exchange(outcome_, std::nullopt)->set_value(failure_);
}

void PoolFiller::on_taken(bool had_none) {
  if (had_none) size_.spare = std::min(size_.spare + 1, most_spare);
  open_spares(2);
}

// A few at a time, as each costs the thread time in which it sends and reads nothing.
void PoolFiller::open_spares(std::size_t at_most) {
  if (failure_ || outcome_) return;
  for (; at_most > 0 && client_.idle() + opening() < size_.spare && client_.connections() < size_.most;
       --at_most)
    open_one();
}

// Under a light load connections grow too old between requests. One that has had no request does not.
void PoolFiller::on_beat() {
  if (size_.most == 0) return;
  beat_.set(now() + beat);
  if (outcome_) return;
  failure_.reset();
  client_.close_stale(std::min(beat, client_.endpoint().max_idle / 2));
  open_spares(8);
}

void PoolFiller::open_one() {
  if (free_lanes_.empty()) free_lanes_.push_back(&lanes_.emplace_back(*this));
  Lane& lane = *free_lanes_.back();
  free_lanes_.pop_back();
  client_.open(lane);
}

void PoolFiller::on_lane_free(Lane& lane) {
  free_lanes_.push_back(&lane);
  if (outcome_) go_on_filling();
}

void PoolFiller::Lane::on_failure(RequestError error, Instant /*at*/) {
  if (!filler_.failure_) filler_.failure_ = std::move(error);
  filler_.on_lane_free(*this);
}

}  // namespace inferometer::net
