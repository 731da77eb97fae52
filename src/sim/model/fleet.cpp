#include "sim/model/fleet.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::sim {

void Fleet::Job::on_admission(const Admission& admission) {
  if (task().demand.received_tokens == 0) cached_tokens_ = admission.cached_tokens;
  if (admission.answer != Answer::admitted) fleet_->ended_.push_back(this);
}

void Fleet::Job::on_tokens_due(std::int64_t /*total*/, Instant /*since*/) { fleet_->ended_.push_back(this); }

Fleet::Fleet(const SchedulerSettings& settings, const FleetPlan& plan, Detail detail)
    : plan_{plan},
      decode_{.size = static_cast<std::size_t>(plan.replicas)},
      prefill_{.first = decode_.size, .size = static_cast<std::size_t>(plan.prefill_replicas)} {
  replicas_.resize(decode_.size + prefill_.size);
  for (auto& replica : replicas_) replica = std::make_unique<BatchScheduler>(settings, detail);
  deadlines_.resize(replicas_.size(), Instant::max());
  loads_.resize(replicas_.size());
}

bool Fleet::submit(Job& job, Demand demand) {
  job.fleet_ = this;
  job.is_refused_ = false;
  job.to_decode_.reset();
  if (prefill_.size == 0) return send(job, decode_, std::move(demand));
  job.to_decode_ = demand;
  demand.output_tokens = 1;
  return send(job, prefill_, std::move(demand));
}

bool Fleet::send(Job& job, Pool& pool, Demand demand) {
  job.replica_ = route(pool, demand);
  if (!replicas_[job.replica_]->submit(job, std::move(demand))) return false;
  ++loads_[job.replica_];
  reschedule(job.replica_);
  return true;
}

// Equals take turns. A cached prefix counts only among replicas that are not much busier than the idlest, or
// one prompt that all requests start with would draw them all to one replica.
std::size_t Fleet::route(Pool& pool, const Demand& demand) {
  const std::size_t turn = std::exchange(pool.turn, (pool.turn + 1) % pool.size);
  if (plan_.router == Router::round_robin) return pool.first + turn;
  const std::int64_t least = std::ranges::min(std::span{loads_}.subspan(pool.first, pool.size));
  const std::int64_t most = least + (plan_.router == Router::prefix_aware ? 4 + least / 2 : 0);
  std::size_t chosen = 0;
  std::pair<std::int64_t, std::int64_t> best{-1, 0};
  for (std::size_t i = turn; i < turn + pool.size; ++i) {
    const std::size_t replica = pool.first + (i < pool.size ? i : i - pool.size);
    if (loads_[replica] > most) continue;
    const std::int64_t hits = most > least ? replicas_[replica]->cached_blocks(demand) : 0;
    if (const std::pair score{hits, -loads_[replica]}; score > best) {
      best = score;
      chosen = replica;
    }
  }
  return chosen;
}

void Fleet::cancel(Job& job, Instant at) {
  replicas_[job.replica_]->cancel(job, at);
  --loads_[job.replica_];
  reschedule(job.replica_);
}

std::span<Fleet::Job* const> Fleet::advance() {
  const std::size_t replica = soonest_;
  const Instant time = deadlines_[replica];
  ended_.clear();
  replicas_[replica]->advance(time);
  loads_[replica] -= std::ssize(ended_);
  reschedule(replica);
  if (replica >= prefill_.first) std::erase_if(ended_, [&](Job* job) { return hand_over(*job, time); });
  return ended_;
}

// The decoding replica makes the first token again, and the client sees only that one.
bool Fleet::hand_over(Job& job, Instant at) {
  if (job.answer() != Answer::admitted) return false;
  Demand demand = *std::exchange(job.to_decode_, std::nullopt);
  demand.arrival = at + plan_.transfer_latency + demand.prompt_tokens * plan_.transfer_per_token;
  demand.received_tokens = demand.prompt_tokens;
  job.is_refused_ = !send(job, decode_, std::move(demand));
  return !job.is_refused_;
}

void Fleet::reschedule(std::size_t replica) {
  deadlines_[replica] = replicas_[replica]->next_deadline();
  if (replica == soonest_) {
    soonest_ = static_cast<std::size_t>(std::ranges::min_element(deadlines_) - deadlines_.begin());
  } else if (deadlines_[replica] < deadlines_[soonest_]) {
    soonest_ = replica;
  }
}

std::int64_t Fleet::preemptions() const {
  std::int64_t count = 0;
  for (const auto& replica : replicas_) count += replica->statistics().preemptions;
  return count;
}

}  // namespace inferometer::sim
