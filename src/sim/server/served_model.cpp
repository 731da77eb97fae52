#include "sim/server/served_model.hpp"

#include "base/log.hpp"

namespace inferometer::sim {
namespace {

constexpr std::size_t long_body_bytes = std::size_t{8} << 10U;
constexpr std::size_t huge_body_bytes = std::size_t{128} << 10U;

}  // namespace

Model::Model(net::EventLoop& loop, Settings settings)
    : loop_{loop},
      settings_{std::move(settings)},
      words_{settings_.tokenizer},
      scheduler_{make_scheduler(settings_.scheduler)},
      timer_{loop.timers(), [this] { catch_up(); }},
      // Not from the seed, so that replicas behind one router give different ids.
      reply_numbers_{static_cast<Seed>(now().time_since_epoch().count())} {
  if (!settings_.token_log.empty()) log_.emplace(settings_.token_log);
  if (words_.drops_first_space()) {
    log::warning(
        {.problem = "this tokenizer adds a space to every text, so a chunk alone counts as two tokens",
         .hint = "count whole replies, which are exact"});
  }
}

void Model::work_on(const std::shared_ptr<const std::string>& body, auto work, auto done) {
  Worker& worker = body->size() < huge_body_bytes ? long_prompts_ : huge_prompts_;
  worker.post([this, work, wanted = std::weak_ptr{body}, done = std::move(done)] {
    if (const auto kept = wanted.lock()) loop_.post([done, result = work(*kept)] { done(result); });
  });
}

void Model::prepare(Api api, const std::shared_ptr<const std::string>& body,
                    std::function<void(const Verdict&)> done) {
  if (auto verdict =
          body->size() < long_body_bytes ? prepare_free_job(settings_, api, *body) : std::nullopt) {
    done(with_blocks(std::move(*verdict)));
    return;
  }
  const auto work = [this, api](std::string_view text) {
    return with_blocks(prepare_job(settings_, api, text));
  };
  work_on(body, work, std::move(done));
}

void Model::look_up(TokenQuery query, const std::shared_ptr<const std::string>& body,
                    std::function<void(const QueryReply&)> done) {
  const auto work = [this, query](std::string_view text) { return answer(settings_, query, text); };
  if (body->size() < long_body_bytes) {
    done(work(*body));
    return;
  }
  work_on(body, work, std::move(done));
}

Verdict Model::with_blocks(Verdict verdict) const {
  if (auto* job = std::get_if<Job>(&verdict)) hash_blocks(*job, settings_.scheduler, words_);
  return verdict;
}

void Model::catch_up() {
  const Instant start = now();
  scheduler_->advance(start);
  set_timer();
  const Instant end = now();
  rested_at_ = end + (end - start);
}

void Model::catch_up_soon() {
  if (now() >= rested_at_) {
    catch_up();
  } else {
    set_timer();
  }
}

void Model::cancel(Scheduler::Sequence& sequence) {
  scheduler_->cancel(sequence, now());
  set_timer();
}

void Model::note_tokens(std::int64_t tokens, Instant due) {
  const SchedulerSettings& timing = settings_.scheduler;
  if (!timing.batching && timing.delays == Delays{}) return;  // It is asked to go as fast as it can.
  if (auto warning = punctuality_.note(tokens, due, now())) {
    // Standard error may block, which would make matters worse.
    long_prompts_.post([warning = std::move(*warning)] { log::warning(warning); });
  }
}

void Model::set_timer() { timer_.set(scheduler_->next_waking()); }

std::int64_t unix_seconds() { return std::chrono::system_clock::now().time_since_epoch() / 1s; }

void Model::log(LogEntry entry) {
  if (settings_.on_log_entry) settings_.on_log_entry(entry);
  if (log_) log_->add(std::move(entry));
}

void Model::finish_log() {
  if (log_) log_->finish();
}

}  // namespace inferometer::sim
