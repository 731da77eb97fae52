#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/random.hpp"
#include "model/plan/load.hpp"
#include "model/sharding.hpp"

// presence.json: all that a shard tells the others. It alone writes the file, again at every beat.
namespace inferometer::records {

constexpr std::size_t max_presence_bytes = std::size_t{16} << 20U;

// Something that must be the same for all shards, such as a setting.
struct Fact {
  std::string name, value;
};

// What a shard has read of another. To find its own `process` here proves that a file is no leftover.
struct Echo {
  std::uint64_t process = 0;
  std::uint32_t beats = 0;
  Duration least_lag{};  // The reader's clock at a read, less the writer's at the write.
};

// What the shards have agreed on. The leader writes it, and the others repeat it.
struct Pact {
  std::uint32_t leader = 0;
  std::vector<std::uint64_t> processes;  // By rank; 0 for one that did not join.
  Sharding sharding;
  Seed seed = 0;
  WallTime anchor;      // By the leader's clock, which is the run's.
  std::string refusal;  // Why there will be no run; empty if there will.
};

// Stages are counted from 1 as they run, with the warm-up. Times count from the anchor.
struct Readiness {
  std::uint32_t step = 0;
  std::uint32_t gone = 0;  // Shards that had left when `start` was proposed.
  Duration start{};
  bool is_settled = false;
};

struct StageEnd {
  std::uint32_t step = 0;
  Duration at{};
  std::uint64_t reach = 0;  // One more than the last request or session that it came to.
};

// Why all shards are to stop.
struct Halt {
  enum class Cause : std::uint8_t { breaker_open, server_gone, error };  // The later, the graver.

  Cause cause = Cause::error;
  std::string reason;
};

constexpr auto names_of(Halt::Cause /*tag*/) { return name_list("breaker_open", "server_gone", "error"); }

struct Presence {
  // A shard that has `finished` has saved its records, and may still merge. One that has `left` will not.
  enum class State : std::uint8_t { joining, running, finished, left };

  Shard shard;
  std::uint64_t process = 0;  // Random, and not 0.
  std::string host;
  std::uint64_t beat = 0;
  WallTime clock;  // Its own, as it wrote this.
  State state = State::joining;
  std::vector<Fact> facts;

  // While joining.
  Seed seed = 0;
  std::vector<Echo> echoes;  // By rank.
  bool is_out_of_time = false;

  std::optional<Pact> pact;
  Readiness ready;
  StageEnd ended;
  std::vector<std::uint32_t> lost;  // The ranks that it no longer waits for.
  std::optional<Halt> halt;
  bool is_signalled = false;
  std::string failure;           // Why it left, if an error made it.
  std::optional<int> exit_code;  // The run's, once it is merged.
};

constexpr auto names_of(Presence::State /*tag*/) {
  return name_list("joining", "running", "finished", "left");
}

std::string to_json(const Presence& presence);

// Throws an Error that names no file.
Presence parse_presence(std::string_view json);

}  // namespace inferometer::records
