#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "records/presence.hpp"

namespace inferometer::shards {

using records::Presence;

// One shard's side of the protocol: what it says, given what it has heard. It does no I/O and reads no
// clock; each `now` is by the shard's own.
//
// The leader, who is the lowest rank present, only writes the pact. All else follows for each shard from the
// files of all, so no death leaves the others waiting for a decision.
class Member {
 public:
  struct Patience {
    ShardTimeouts timeouts;
    Duration hurried_silence = 1s;  // In place of the other once signalled, as a kill soon follows.
    std::uint32_t clock_beats = 8;  // That two shards hear of each other to compare their clocks.
  };

  // `own` has its shard, process, host, seed and facts.
  Member(Presence own, const Patience& patience, WallTime now);

  // A round is these three. `lead` is how long all others need to read what is said now.
  const Presence& speak(WallTime now, Duration lead);
  void hear(std::uint32_t rank, Presence presence, WallTime now);
  void reflect(WallTime now, bool was_heard);

  const Presence& own() const { return own_; }
  // Why this shard has no part in the run, or no longer.
  const std::optional<Diagnostic>& dismissal() const { return dismissal_; }
  // What has happened since the last call that a user should know.
  std::vector<std::string> take_warnings();
  // Of the others, until there is a pact.
  std::vector<std::uint32_t> absent() const;
  bool needs_to_hear(std::uint32_t rank) const;

  // The rest is for after the pact.
  WallTime own_anchor() const;
  void state_facts(std::vector<records::Fact> facts) { own_.facts = std::move(facts); }
  // From those who are ready. Empty if there is none.
  std::string difference() const;

  void get_ready(std::uint32_t step);
  std::vector<std::uint32_t> unready() const;  // The others that hold up that step.
  std::optional<Duration> start_of(std::uint32_t step) const;
  void end_stage(const records::StageEnd& end) { own_.ended = end; }
  // The latest and furthest of all, once they have ended the stage that this one has.
  std::optional<records::StageEnd> end_of_all() const;

  // Only a graver one replaces the first.
  void halt(const records::Halt& halt);
  void note_signal() { own_.is_signalled = true; }
  void finish() { own_.state = Presence::State::finished; }
  void leave(std::string failure, std::optional<int> exit_code);

  bool is_to_merge() const;
  // Whether another shard is running on, with no signal to stop it.
  bool goes_on_elsewhere() const;
  bool have_all_left() const;

 private:
  struct Peer {
    std::optional<Presence> said;
    Duration silence{};
    bool is_lost = false;
    bool is_replaced = false;  // Its file is now that of a later run.
    bool was_named = false;    // As one that differs.
  };

  bool is_present(std::uint32_t rank) const;
  bool is_in(std::uint32_t rank, Presence::State state) const;
  bool any_peer(const auto& test) const;
  std::uint32_t gone() const;
  void hear_while_joining(std::uint32_t rank, Presence presence, WallTime now);
  void consider_pact(WallTime now);
  bool has_missed_the_run() const;
  ShardInfo compare_clock(std::uint32_t rank) const;
  void adopt(records::Pact pact);
  void give_up_on(std::uint32_t rank);
  void settle_start();

  Presence own_;
  Patience patience_;
  WallTime launched_, reflected_;
  Duration unheard_{};
  std::vector<Peer> peers_;  // By rank; its own place stays empty.
  std::uint32_t wanted_step_ = 0;
  std::optional<Diagnostic> dismissal_;
  std::vector<std::string> warnings_;
};

}  // namespace inferometer::shards
