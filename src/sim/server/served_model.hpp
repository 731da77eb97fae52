#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "net/event_loop.hpp"
#include "sim/model/scheduler.hpp"
#include "sim/server/content.hpp"
#include "sim/server/faults/injector.hpp"
#include "sim/server/job.hpp"
#include "sim/server/punctuality.hpp"
#include "sim/server/settings.hpp"
#include "sim/server/token_log.hpp"
#include "sim/server/token_queries.hpp"
#include "sim/server/worker.hpp"

namespace inferometer::sim {

// What all requests share. It runs the scheduler on the real clock, and belongs to the loop's thread.
class Model {
 public:
  Model(net::EventLoop& loop, Settings settings);  // Throws Error.

  const Settings& settings() const { return settings_; }
  const WordPool& words() const { return words_; }
  Adapters& adapters() { return settings_.http.adapters; }
  bool is_ready() const { return now() - started_at_ >= settings_.http.startup_duration; }
  FaultInjector& faults() { return faults_; }
  Scheduler& scheduler() { return *scheduler_; }
  const Punctuality& punctuality() const { return punctuality_; }
  bool keeps_log() const { return log_ || settings_.on_log_entry; }
  void log(LogEntry entry);
  void finish_log();                           // Throws Error if the token log lost lines.
  std::string& scratch() { return scratch_; }  // Spares each write an allocation.
  std::uint64_t next_reply_number() { return reply_numbers_.next(); }
  std::uint64_t next_noise_key() { return noise_keys_++; }  // So that equal requests draw different delays.

  // Calls `done` on the loop's thread: at once for a short body, and later for one that would hold up the
  // running streams. If no one keeps `body` until its turn comes, there is no call.
  void prepare(Api api, const std::shared_ptr<const std::string>& body,
               std::function<void(const Verdict&)> done);
  void look_up(TokenQuery query, const std::shared_ptr<const std::string>& body,
               std::function<void(const QueryReply&)> done);  // In the same way.

  // Does what is due, and arranges to be called when more is.
  void catch_up();
  // For use between requests. Under overload tokens are always due, and catching up after each request would
  // leave the other requests unread, so this takes at most half of the time and leaves the rest to the timer.
  void catch_up_soon();
  void cancel(Scheduler::Sequence& sequence);
  // Warns if tokens are often late.
  void note_tokens(std::int64_t tokens, Instant due);

 private:
  Verdict with_blocks(Verdict verdict) const;
  void work_on(const std::shared_ptr<const std::string>& body, auto work, auto done);
  void set_timer();

  net::EventLoop& loop_;
  Settings settings_;
  Instant started_at_ = now();
  WordPool words_;
  FaultInjector faults_{settings_.seed};
  std::unique_ptr<Scheduler> scheduler_;
  Punctuality punctuality_;
  net::Timer timer_;
  Instant rested_at_;
  std::string scratch_;
  Rng reply_numbers_;
  std::uint64_t noise_keys_ = 0;
  std::optional<TokenLog> log_;
  Worker long_prompts_, huge_prompts_;  // Two, so that the long do not wait for the huge.
};

std::int64_t unix_seconds();

}  // namespace inferometer::sim
