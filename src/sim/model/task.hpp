#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "base/time.hpp"
#include "model/record.hpp"
#include "sim/model/kv_cache.hpp"

namespace inferometer::sim {

// What one sequence asks of the scheduler.
struct Demand {
  Instant arrival;
  std::int64_t prompt_tokens = 1, output_tokens = 1;
  std::optional<std::int64_t> max_tokens;  // As the request gave it.
  bool reaches_limit = true;
  std::string adapter;  // Empty for the base model.
  BlockHashes blocks;
  std::int64_t received_tokens = 0;  // Of the prompt, whose keys and values were computed elsewhere.
  double hit_threshold = 0;          // It is turned away if less of its prompt is cached.
  Rng noise{0};
};

enum class Answer : std::uint8_t { admitted, no_room, too_few_hits };

struct Admission {
  Answer answer = Answer::admitted;
  Instant at;
  std::int64_t cached_tokens = 0;
  std::optional<Instant> first_token_due;  // Absent while it depends on the steps to come.
};

// How much a scheduler tells of a reply. With either of the last two, its listener hears of tokens only once
// all have come, runs of steps in which nothing changes are taken at once, and no histogram is kept.
enum class Detail : std::uint8_t {
  each_token,
  gaps,  // A chunk for each step, or each run of steps.
  ends   // A chunk for the first token, and one for the rest.
};

// The scheduler calls it from `advance` only.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_admission(const Admission& admission) = 0;  // Once, before any tokens.
  // `since` is when the first of the new ones came due.
  virtual void on_tokens_due(std::int64_t total, Instant since) = 0;
};

struct Task;
using Timetable = std::multimap<Instant, Task*>;

// A sequence, as the scheduler sees it.
struct Task {
  enum class State : std::uint8_t { outside, waiting, running };

  Listener* listener = nullptr;
  Demand demand;
  State state = State::outside;
  Instant ready;              // When a step could first take it.
  Timetable::iterator place;  // In the queue; or, with fixed delays, among the running.
  std::optional<Admission> admission;
  KvCache::Lease lease;

  std::int64_t generated = 0;
  Instant first_token, last_token;
  std::int64_t computed = 0;  // Tokens whose keys and values it has, once the current step ends.
  std::int64_t coming = 0;    // Tokens that the current step gives it.

  std::vector<Chunk> chunks;  // As `Detail` says, with times from the clock's epoch.

  // What its listener has yet to hear.
  bool admission_is_news = false;
  std::optional<Instant> new_tokens_since;
};

}  // namespace inferometer::sim
