#include "net/pool_filler.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::net {

PoolFiller::PoolFiller(HttpClient& client, std::size_t count, std::promise<Outcome> outcome)
    : client_{client}, left_{count - std::min(count, client.close_stale())}, outcome_{std::move(outcome)} {
  for (std::size_t i = 0; i < lane_count; ++i) go_on(lanes_.emplace_back(*this));
}

void PoolFiller::go_on(Lane& lane) {
  if (left_ > 0 && !failure_) {
    --left_;
    client_.open(lane);
  } else if (--busy_lanes_ == 0) {
    outcome_.set_value(failure_);
  }
}

void PoolFiller::Lane::on_complete(Instant /*at*/) { filler_.go_on(*this); }

void PoolFiller::Lane::on_failure(RequestError error, Instant /*at*/) {
  if (!filler_.failure_) filler_.failure_ = std::move(error);
  filler_.go_on(*this);
}

}  // namespace inferometer::net
