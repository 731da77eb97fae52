#include "run/recording.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "wire/remedy.hpp"

namespace inferometer::run {

void Recording::before_stage() {
  if (to_.shard) to_.shard->await_end_of_warmup();
  if (!to_.shard || to_.shard->leads()) flush_caches(plan_);
  to_.watch.before_stage();
  profiler_.start();
}

void Recording::on_record(const Record& record) {
  to_.output.add(record);
  to_.observer.on_record(record);
  tracer_.add(record);
  to_.watch.add(record);
  if (to_.shard) to_.shard->add(record);
  if (record.error) explain(*record.error);
}

void Recording::on_session(const SessionRecord& session) {
  to_.output.add(session);
  tracer_.add(session);
  if (to_.shard) to_.shard->add(session);
}

void Recording::on_progress(const engine::Progress& progress) {
  if (const Instant time = now(); time - flushed_at_ >= 1s) {
    to_.output.flush();
    flushed_at_ = time;
  } else if (plan_.fleet) {
    return;  // Its seconds pass too quickly to show each.
  }
  to_.observer.on_progress(progress, to_.sender.goal(progress.stage));
}

void Recording::on_stage_end(const StageResult& ended) {
  to_.observer.on_stage_end(ended);
  profiler_.stop();
  StageResult result = ended;
  to_.watch.add_counts(result);
  to_.output.end_stage(result);
  const StageResult of_all = to_.shard ? to_.shard->await_end(result) : result;
  if (!to_.shard || to_.shard->leads()) tracer_.add(to_.output.info().load.stages[result.stage], of_all);
  to_.watch.end_stage(of_all, to_.output);
}

// Once the records cannot be saved, more load would only be wasted.
bool Recording::wants_stop() {
  return to_.stop.stop_requested() || to_.output.lost_output() || is_short_of_memory() ||
         (to_.shard != nullptr && to_.shard->must_stop());
}

// A look takes microseconds, and a prediction would ask far more often than a clock lets a real run.
bool Recording::is_short_of_memory() {
  if (const Instant time = now(); time - memory_checked_at_ >= 10ms) {
    memory_checked_at_ = time;
    is_short_of_memory_ = to_.observer.is_short_of_memory();
  }
  return is_short_of_memory_;
}

void Recording::on_stop_rule(const Diagnostic& reason, bool is_breaker) {
  using enum records::Halt::Cause;
  if (to_.shard) to_.shard->stop_all(is_breaker ? breaker_open : server_gone, reason);
}

void Recording::finish() {
  to_.observer.on_load_end();
  to_.output.flush();
  tracer_.finish();
  to_.watch.finish(to_.output);
}

// Shows the first failure, and early ones that call for another setting.
void Recording::explain(const RequestError& error) {
  constexpr std::uint64_t most_examined = 100;
  if (++failures_ > most_examined) return;
  const std::optional<std::string> remedy = wire::remedy_for(error, plan_);
  const bool is_new = remedy && remedies_.insert(*remedy).second;
  if (failures_ > 1 && !is_new) return;
  log::warning({.problem = fmt::format("a request failed: {}: {}", error.type, excerpt(error.message, 300)),
                .hint = remedy.value_or("")});
}

}  // namespace inferometer::run
