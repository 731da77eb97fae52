#include "shards/member.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "shards/facts.hpp"

namespace inferometer::shards {
namespace {

using State = Presence::State;

const records::Echo* echo_of(const Presence& speaker, const Presence& listener) {
  const std::uint32_t rank = speaker.shard.rank;
  const bool is_there = rank < listener.echoes.size() && listener.echoes[rank].process == speaker.process;
  return is_there ? &listener.echoes[rank] : nullptr;
}

bool includes(const records::Pact& pact, const Presence& shard) {
  return shard.shard.rank < pact.processes.size() && pact.processes[shard.shard.rank] == shard.process;
}

}  // namespace

Member::Member(Presence own, const Patience& patience, WallTime now)
    : own_{std::move(own)}, patience_{patience}, launched_{now}, reflected_{now}, peers_(own_.shard.count) {
  own_.facts.push_back({"the number of shards", std::to_string(own_.shard.count)});
  own_.echoes.resize(peers_.size());
}

const Presence& Member::speak(WallTime now, Duration lead) {
  ++own_.beat;
  own_.clock = now;
  records::Readiness& ready = own_.ready;
  // A start that was proposed while all waited for a dead shard has long passed.
  if (wanted_step_ > ready.step || (wanted_step_ > 0 && !ready.is_settled && ready.gone != gone()))
    ready = {.step = wanted_step_, .gone = gone(), .start = now - own_anchor() + lead};
  return own_;
}

void Member::hear(std::uint32_t rank, Presence presence, WallTime now) {
  if (presence.shard.rank != rank || !needs_to_hear(rank)) return;
  Peer& peer = peers_[rank];
  if (peer.said && peer.said->process == presence.process && peer.said->beat >= presence.beat) return;
  if (!own_.pact) {
    hear_while_joining(rank, std::move(presence), now);
    return;
  }
  const bool is_of_this_run = includes(*own_.pact, presence);
  peer.is_replaced = !is_of_this_run && presence.pact && presence.pact->anchor > own_.pact->anchor;
  if (!is_of_this_run) return;
  // Two leaders may each have run out of time at once. Then neither waits for the other's shards.
  if (presence.pact && presence.pact->sharding.run != own_.pact->sharding.run) return;
  peer.silence = 0s;
  if (!presence.failure.empty())
    warnings_.push_back(fmt::format("shard {} failed: {}", rank, presence.failure));
  if (presence.halt && !own_.halt) warnings_.push_back(presence.halt->reason);
  if (presence.halt) halt(*presence.halt);
  if (presence.exit_code) own_.exit_code = presence.exit_code;
  for (const std::uint32_t lost : presence.lost) {
    if (lost == own_.shard.rank) {
      dismissal_ = {
          .problem = "the other shards heard nothing of this one for too long, and went on without it",
          .hint = "raise load.shard_silence_timeout"};
    } else if (lost < peers_.size() && needs_to_hear(lost)) {
      give_up_on(lost);
    }
  }
  peer.said = std::move(presence);
}

void Member::hear_while_joining(std::uint32_t rank, Presence presence, WallTime now) {
  if (rank == own_.shard.rank) {
    if (presence.process != own_.process) {
      dismissal_ = {.problem = fmt::format("another process, on {}, is also shard {}", presence.host, rank),
                    .hint = "give each shard its own rank, and each run its own path"};
    }
    return;
  }
  records::Echo& echo = own_.echoes[rank];
  const Duration lag =
      std::clamp(now - presence.clock, from_seconds(-max_seconds), from_seconds(max_seconds));
  const bool is_alive = echo.process == presence.process;  // A leftover never changes.
  echo = {.process = presence.process,
          .beats = is_alive ? echo.beats + 1 : 1,
          .least_lag = is_alive ? std::min(lag, echo.least_lag) : lag};
  Peer& peer = peers_[rank];
  peer.silence = 0s;
  peer.said = std::move(presence);
  const Presence& said = *peer.said;
  if (said.pact && includes(*said.pact, own_)) {
    adopt(*said.pact);
  } else if (said.pact && is_alive && said.state == State::running) {
    dismissal_ = {.problem = "a run has already begun there without this process",
                  .hint =
                      "a shard cannot join late or again; if it was slow to start, raise "
                      "load.shard_join_timeout"};
  } else if (is_present(rank) && !peer.was_named) {
    // The refusal waits for all, or a late shard would find nobody and run alone.
    const std::string difference = describe_difference(own_, said);
    peer.was_named = !difference.empty();
    if (peer.was_named && !absent().empty())
      warnings_.push_back("there will be no run once all shards have come, as " + difference);
  }
}

void Member::reflect(WallTime now, bool was_heard) {
  const Duration limit = patience_.timeouts.silence;
  // A shard that was itself suspended knows nothing of the others in that time.
  const Duration passed = std::min(now - std::exchange(reflected_, now), limit / 4);
  unheard_ = was_heard ? 0s : unheard_ + passed;
  if (unheard_ > limit && !dismissal_) {
    dismissal_ = {.problem = "this shard could not reach the others for " + describe_duration(limit),
                  .hint = "check the shared folder or bucket"};
  }
  if (!was_heard) return;
  for (Peer& peer : peers_) peer.silence += passed;
  if (!own_.pact) {
    own_.is_out_of_time = now - launched_ >= patience_.timeouts.join;
    consider_pact(now);
    return;
  }
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
    const Peer& peer = peers_[rank];
    const bool is_hurried = own_.is_signalled && (!peer.said || !peer.said->is_signalled);
    if (needs_to_hear(rank) &&
        peer.silence > (is_hurried ? std::min(limit, patience_.hurried_silence) : limit))
      give_up_on(rank);
  }
  settle_start();
}

std::vector<std::string> Member::take_warnings() { return std::exchange(warnings_, {}); }

std::vector<std::uint32_t> Member::absent() const {
  std::vector<std::uint32_t> ranks;
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
    if (rank != own_.shard.rank && !is_present(rank)) ranks.push_back(rank);
  }
  return ranks;
}

bool Member::needs_to_hear(std::uint32_t rank) const {
  if (!own_.pact) return true;
  const Peer& peer = peers_[rank];
  return rank != own_.shard.rank && !peer.is_lost && (!peer.said || peer.said->state != State::left);
}

bool Member::is_present(std::uint32_t rank) const {
  const Peer& peer = peers_[rank];
  return peer.said && peer.said->state == State::joining && echo_of(own_, *peer.said) != nullptr &&
         peer.silence <= patience_.timeouts.silence;
}

// One that is yet to read the pact counts as running.
bool Member::is_in(std::uint32_t rank, State state) const {
  const std::optional<Presence>& said = peers_[rank].said;
  return needs_to_hear(rank) && std::max(said ? said->state : State::joining, State::running) == state;
}

bool Member::any_peer(const auto& test) const {
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
    if (rank != own_.shard.rank && test(rank, peers_[rank].said)) return true;
  }
  return false;
}

std::uint32_t Member::gone() const {
  std::uint32_t count = 0;
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank)
    count += rank != own_.shard.rank && !is_in(rank, State::running) ? 1 : 0;
  return count;
}

void Member::consider_pact(WallTime now) {
  const auto leads = [&](std::uint32_t rank, const auto& /*said*/) {
    return rank < own_.shard.rank && is_present(rank);
  };
  const auto is_awaited = [&](std::uint32_t rank, const auto& said) {
    return !is_present(rank) ||
           std::min(own_.echoes[rank].beats, echo_of(own_, *said)->beats) < patience_.clock_beats;
  };
  // Shards that differ on their number cannot tell who is still to come.
  const auto ends_the_wait = [&](std::uint32_t rank, const auto& said) {
    return is_present(rank) && (said->is_out_of_time || said->shard.count != own_.shard.count);
  };
  if (dismissal_) return;
  if (any_peer(is_awaited) && !own_.is_out_of_time && !any_peer(ends_the_wait)) return;

  if (has_missed_the_run()) {
    dismissal_ = {
        .problem = "the last run there went on without this shard, and its shards have not come again",
        .hint = "start all shards again, within load.shard_join_timeout of each other"};
    return;
  }
  if (any_peer(leads)) return;
  records::Pact pact{.leader = own_.shard.rank, .seed = own_.seed, .anchor = now};
  pact.sharding.run = own_.process;
  pact.processes.resize(peers_.size());
  pact.sharding.shards.resize(peers_.size());
  pact.processes[pact.leader] = own_.process;
  pact.sharding.shards[pact.leader] = {.joined = true, .host = own_.host};
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
    if (!is_present(rank)) continue;
    pact.processes[rank] = peers_[rank].said->process;
    pact.sharding.shards[rank] = compare_clock(rank);
    if (pact.refusal.empty()) pact.refusal = describe_difference(own_, *peers_[rank].said);
  }
  adopt(std::move(pact));
}

// A scheduler may find room for some shards only once the others have ended. By themselves, they would send
// load again and displace the reports.
bool Member::has_missed_the_run() const {
  return any_peer([&](std::uint32_t /*rank*/, const auto& said) {
    if (!said || !said->pact || said->pact->processes.size() != peers_.size()) return false;
    for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
      const bool had_part = said->pact->processes[rank] != 0 && std::ranges::count(said->lost, rank) == 0;
      if (had_part && (rank == own_.shard.rank || is_present(rank))) return false;
    }
    return true;
  });
}

// No file is read before it is written, which bounds the offset on both sides.
ShardInfo Member::compare_clock(std::uint32_t rank) const {
  const Presence& peer = *peers_[rank].said;
  const Duration least = -own_.echoes[rank].least_lag;
  const Duration most = echo_of(own_, peer)->least_lag;
  // Clocks that may agree were most likely set by NTP, which does far better than files can.
  const Duration offset = least <= 0s && most >= 0s ? 0s : (least + most) / 2;
  return {.joined = true,
          .host = peer.host,
          .clock_offset = offset,
          .clock_error = std::max({most - offset, offset - least, Duration{}})};
}

void Member::adopt(records::Pact pact) {
  own_.state = State::running;
  own_.facts.clear();
  own_.echoes.clear();
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
    Peer& peer = peers_[rank];
    peer.is_lost = rank >= pact.processes.size() || pact.processes[rank] == 0;
    peer.silence = 0s;
    peer.said.reset();
    if (peer.is_lost && pact.refusal.empty())
      warnings_.push_back(fmt::format("shard {} has not come; going on without it", rank));
  }
  if (!pact.refusal.empty()) {
    dismissal_ = {.problem = "the shards differ: " + pact.refusal,
                  .hint = "give every shard the same config, flags and release"};
  }
  own_.pact = std::move(pact);
}

void Member::give_up_on(std::uint32_t rank) {
  // Its word that it gave this shard up may be overwritten. Going on would displace the later run's reports.
  if (peers_[rank].is_replaced) {
    dismissal_ = {.problem = "a later run has begun there, so this shard's is over",
                  .hint = "give each run its own path"};
    return;
  }
  peers_[rank].is_lost = true;
  own_.lost.push_back(rank);
  warnings_.push_back(fmt::format("shard {} gives no sign of life; going on without it", rank));
}

WallTime Member::own_anchor() const {
  return own_.pact->anchor + own_.pact->sharding.shards[own_.shard.rank].clock_offset;
}

std::string Member::difference() const {
  std::string text;
  any_peer([&](std::uint32_t /*rank*/, const auto& said) {
    if (said && said->ready.step > 0) text = describe_difference(own_, *said);
    return !text.empty();
  });
  return text;
}

void Member::get_ready(std::uint32_t step) { wanted_step_ = step; }

std::vector<std::uint32_t> Member::unready() const {
  std::vector<std::uint32_t> ranks;
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
    const std::optional<Presence>& said = peers_[rank].said;
    if (is_in(rank, State::running) && (!said || said->ready.step < wanted_step_)) ranks.push_back(rank);
  }
  return ranks;
}

// The last to be ready proposes the latest start, which leaves all the time to read it.
void Member::settle_start() {
  records::Readiness& ready = own_.ready;
  if (ready.step == 0 || ready.is_settled) return;
  Duration start = ready.start;
  bool is_agreed = ready.gone == gone();
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
    if (!is_in(rank, State::running)) continue;
    const records::Readiness other = peers_[rank].said ? peers_[rank].said->ready : records::Readiness{};
    if (other.step == ready.step && other.is_settled) {
      ready = other;
      return;
    }
    is_agreed = is_agreed && other.step == ready.step && other.gone == ready.gone;
    start = std::max(start, other.start);
  }
  if (!is_agreed) return;
  ready.start = start;
  ready.is_settled = true;
}

std::optional<Duration> Member::start_of(std::uint32_t step) const {
  return own_.ready.step == step && own_.ready.is_settled ? std::optional{own_.ready.start} : std::nullopt;
}

std::optional<records::StageEnd> Member::end_of_all() const {
  records::StageEnd end = own_.ended;
  const bool is_running = any_peer([&](std::uint32_t rank, const auto& said) {
    if (!said || said->ended.step != end.step) return is_in(rank, State::running);
    end.at = std::max(end.at, said->ended.at);
    end.reach = std::max(end.reach, said->ended.reach);
    return false;
  });
  return is_running ? std::nullopt : std::optional{end};
}

void Member::halt(const records::Halt& halt) {
  if (!own_.halt || halt.cause > own_.halt->cause) own_.halt = halt;
}

void Member::leave(std::string failure, std::optional<int> exit_code) {
  own_.state = State::left;
  own_.failure = std::move(failure);
  if (exit_code) own_.exit_code = exit_code;
}

bool Member::is_to_merge() const {
  return !own_.exit_code && !any_peer([&](std::uint32_t rank, const auto& /*said*/) {
    return is_in(rank, State::running) || (rank < own_.shard.rank && is_in(rank, State::finished));
  });
}

bool Member::goes_on_elsewhere() const {
  return any_peer([&](std::uint32_t rank, const auto& said) {
    return is_in(rank, State::running) && (!said || !said->is_signalled);
  });
}

bool Member::have_all_left() const {
  return !any_peer([&](std::uint32_t rank, const auto& /*said*/) { return needs_to_hear(rank); });
}

}  // namespace inferometer::shards
