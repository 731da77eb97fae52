#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/server/content.hpp"
#include "sim/server/faults/injector.hpp"
#include "sim/server/replies/writer.hpp"

namespace inferometer::sim {

// Turns the tokens that are due into a reply's body, with its fault. It does no I/O.
class Composer {
 public:
  // What follows the bytes that `compose` gave. The last three end the reply as a fault, and come only from a
  // call after `more`.
  enum class Next : std::uint8_t { wait, more, end, broken_end, reset, stall };

  // `words` must outlive it.
  Composer(Api api, ReplyContext context, const WordPool& words, const Fault& fault);

  // The one it was given, unless this kind of reply cannot show it.
  std::optional<WireFault> fault() const { return fault_; }

  // Up to this many tokens that are due together share an event, as those of a speculative step do.
  void join_up_to(std::int64_t tokens) { most_joined_ = tokens; }

  void release(std::size_t choice, std::int64_t tokens_due);
  // Fills the empty `out`, with about 64 KiB at most for a stream.
  Next compose(std::string& out);

  // The length to announce for a reply that is not streamed, once its first bytes are composed.
  std::size_t whole_size() const { return whole_size_; }
  // Those whose bytes `compose` has given out entire.
  std::int64_t tokens() const { return pools(api_) ? 0 : given_; }

 private:
  struct Progress {
    Rng text;
    std::int64_t due = 0, taken = 0;
  };

  bool can_show(WireFault fault) const;
  bool breaks() const;
  Next compose_events(std::string& out);
  Next compose_whole(std::string& out);
  Next break_off(std::string& out);
  Next split(std::string& out, Next next);
  bool append_deltas(std::string& out, std::size_t choice);
  void take(std::size_t choice, std::int64_t count, Delta& delta);

  Api api_;
  const Job& job_;
  const WordPool& words_;
  std::unique_ptr<ReplyWriter> writer_;
  std::vector<Progress> choices_;
  std::int64_t due_ = 0, taken_ = 0, given_ = 0;  // Over all choices.
  Delta delta_;
  std::size_t whole_size_ = 0;

  std::optional<WireFault> fault_;
  std::int64_t strikes_at_ = 0;  // The token that is lost first, or split.
  std::int64_t tokens_per_chunk_ = 1, most_joined_ = 1;
  bool break_is_next_ = false, has_split_ = false;
  std::string held_;  // From the middle of the split character on.
  Next after_held_ = Next::wait;
};

}  // namespace inferometer::sim
