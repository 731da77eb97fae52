#include <algorithm>
#include <list>
#include <utility>

#include "sim/server/replies/composer.hpp"
#include "sim/server/routes.hpp"

namespace inferometer::sim {
namespace {

using Next = Composer::Next;

class Generation final : public Connection::Reply {
 public:
  Generation(Model& model, Connection& connection, Api api, LogEntry entry, Fault fault)
      : model_{model},
        connection_{&connection},
        api_{api},
        entry_{std::move(entry)},
        fault_{std::move(fault)} {}

  void begin(const Verdict& verdict) {
    if (connection_ == nullptr) return;
    if (!model_.keeps_log()) entry_.body.reset();
    if (const auto* refusal = std::get_if<Refusal>(&verdict)) {
      refuse(*refusal);
      return;
    }
    job_ = std::get<Job>(verdict);
    entry_.prompt_tokens = job_.prompt_tokens;
    if (fault_.refusal) {
      entry_.fault = fault_.name;
      refuse(*fault_.refusal);
    } else if (enter_queue()) {
      if (!may_be_turned_away()) start_reply();
      model_.catch_up_soon();
      send_head();
    } else {
      leave_scheduler();
      refuse({503, "The waiting queue is full; see --max-waiting-queue-length."});
    }
  }

  void on_room() override {
    wants_room_ = false;
    write();
  }

  void on_sent(Instant at) override {
    const std::int64_t written = composer_ ? composer_->tokens() : 0;
    if (model_.keeps_log() && sent_ < written) entry_.writes.push_back({at, written - sent_});
    sent_ = written;
  }

  void on_end(Connection::End end) override {
    connection_ = nullptr;
    entry_.aborted = end != Connection::End::sent;
    if (entry_.aborted) leave_scheduler();
    if (entry_.ending != Ending::broken) {
      if (end == Connection::End::by_client) entry_.ending = Ending::abandoned;
      if (end == Connection::End::by_timeout) entry_.ending = Ending::timed_out;
      if (end == Connection::End::by_server) entry_.ending = Ending::interrupted;
    }
    model_.log(std::move(entry_));
  }

 private:
  // One choice, in the scheduler.
  class Strand final : public Scheduler::Sequence {
   public:
    Strand(Generation& owner, std::size_t choice) : owner_{owner}, choice_{choice} {}

    void on_admission(const Admission& admission) override { owner_.on_admission(choice_, admission); }
    void on_tokens_due(std::int64_t total, Instant since) override {
      owner_.model_.note_tokens(total - std::exchange(total_, total), since);
      owner_.on_tokens_due(choice_, total, since);
    }

   private:
    Generation& owner_;
    std::size_t choice_;
    std::int64_t total_ = 0;
  };

  // Only the APIs that can give "cache_threshold" as a finish reason have a threshold.
  double hit_threshold() const {
    const CacheSettings& cache = model_.settings().scheduler.cache;
    if (!cache.keeps_prefixes || (api_ != Api::completions && api_ != Api::chat)) return 0;
    return job_.cache.hit_threshold.value_or(cache.hit_threshold);
  }

  // Then its status has to wait for its admission.
  bool may_be_turned_away() const {
    const SchedulerSettings& settings = model_.settings().scheduler;
    return hit_threshold() > 0 || (settings.cache.keeps_prefixes && !settings.batching);
  }

  Demand demand_of(const Choice& choice) const {
    return {.arrival = entry_.arrival,
            .prompt_tokens = choice.prompt_tokens,
            .output_tokens = choice.output_tokens,
            .max_tokens = job_.max_tokens,
            .reaches_limit = choice.finish_reason == "length",
            .adapter = job_.adapter,
            .blocks = choice.blocks,
            .received_tokens = job_.cache.remote_prefill ? choice.prompt_tokens : 0,
            .hit_threshold = &choice == job_.choices.data() ? hit_threshold() : 0,
            .noise = choice.text.fork(model_.next_noise_key())};
  }

  bool enter_queue() {
    if (submit_all()) return true;
    leave_scheduler();
    model_.catch_up();  // A slot may be overdue to come free.
    return submit_all();
  }

  bool submit_all() {
    strands_.clear();
    return std::ranges::all_of(job_.choices, [this](const Choice& choice) {
      Strand& strand = strands_.emplace_back(*this, strands_.size());
      return model_.scheduler().submit(strand, demand_of(choice));
    });
  }

  void leave_scheduler() {
    for (Strand& strand : strands_) model_.cancel(strand);
  }

  void refuse(const Refusal& refusal) {
    entry_.status = refusal.status;
    entry_.ending = Ending::refused;
    connection_->refuse(refusal, api_);
  }

  void start_reply() {
    const std::string& name = job_.adapter.empty() ? model_.settings().model_names.front() : job_.adapter;
    composer_.emplace(api_, ReplyContext{job_, entry_.id, name, unix_seconds()}, model_.words(), fault_);
    if (const auto& batching = model_.settings().scheduler.batching)
      composer_->join_up_to(1 + batching->draft_tokens);
    if (composer_->fault()) entry_.fault = fault_.name;
    if (composer_->fault() == WireFault::idle_close) connection_->close_when_idle();
    if (job_.options.stream) {
      entry_.status = 200;
      connection_->begin_events();
    }
  }

  // It goes in this round of the loop, in one write with any tokens that are due by then.
  void send_head() {
    if (composer_ && job_.options.stream && !has_written_ && !wants_room_) wait_for_room();
  }

  void on_admission(std::size_t choice, const Admission& admission) {
    if (admission.answer == Answer::no_room) {
      fail_for_memory();
      return;
    }
    count_cached(choice, admission.cached_tokens);
    if (admission.answer == Answer::too_few_hits) {
      end_without_tokens();
      return;
    }
    if (entry_.admitted) return;
    entry_.admitted = admission.at;
    entry_.first_token_due = admission.first_token_due;
    if (model_.keeps_log() && job_.options.stream) {
      entry_.writes.reserve(static_cast<std::size_t>(std::min<std::int64_t>(job_.output_tokens, 1024)));
    }
    if (composer_) return;
    start_reply();
    send_head();
  }

  // Each prompt counts once, as in `prompt_tokens`.
  void count_cached(std::size_t choice, std::int64_t tokens) {
    if (!model_.settings().scheduler.cache.keeps_prefixes) return;
    if (choice > 0 && job_.choices[choice].blocks.prompt == job_.choices[choice - 1].blocks.prompt) return;
    job_.cached_tokens = job_.cached_tokens.value_or(0) + tokens;
  }

  void fail_for_memory() {
    leave_scheduler();
    if (composer_) {  // An earlier choice has begun the reply.
      entry_.ending = Ending::broken;
      connection_->reset();
    } else {
      refuse({500, "The KV cache has no room for this prompt; see --kv-cache-size."});
    }
  }

  void end_without_tokens() {
    leave_scheduler();
    job_.output_tokens = 0;
    for (Choice& choice : job_.choices) {
      choice.output_tokens = 0;
      choice.finish_reason = "cache_threshold";
    }
    fault_ = {};
    start_reply();
    write();
  }

  void on_tokens_due(std::size_t choice, std::int64_t total, Instant since) {
    if (!entry_.first_token_due) entry_.first_token_due = since;
    composer_->release(choice, total);
    if (!wants_room_) write();
  }

  void write() {
    if (connection_->has_unsent()) {
      wait_for_room();
      return;
    }
    std::string& bytes = model_.scratch();
    bytes.clear();
    const Next next = composer_->compose(bytes);
    if (!job_.options.stream && !has_written_) {
      if (next == Next::wait) return;
      entry_.status = 200;
      connection_->begin_json(composer_->whole_size());
    }
    has_written_ = true;
    if (next == Next::broken_end || next == Next::reset || next == Next::stall) {
      entry_.ending = Ending::broken;
      leave_scheduler();
    }
    if (next == Next::reset) {
      connection_->reset();
    } else if (next == Next::stall) {
      connection_->stall();
    } else {
      connection_->write(bytes, next == Next::end || next == Next::broken_end);
      if (next == Next::more) wait_for_room();
    }
  }

  void wait_for_room() {
    wants_room_ = true;
    connection_->wait_for_room();
  }

  Model& model_;
  Connection* connection_;  // Null once the reply has ended.
  Api api_;
  LogEntry entry_;
  Fault fault_;
  Job job_;
  std::list<Strand> strands_;
  std::optional<Composer> composer_;
  bool has_written_ = false, wants_room_ = false;
  std::int64_t sent_ = 0;  // Tokens that the kernel has.
};

}  // namespace

void start_generation(Model& model, Connection& connection, Api api, HttpRequest request) {
  const auto body = std::make_shared<const std::string>(std::move(request.body));
  LogEntry entry;
  entry.id = reply_id(api, model.next_reply_number());
  entry.request_id = std::move(request.request_id);
  entry.body = body;
  entry.arrival = request.arrival;
  const auto generation = std::make_shared<Generation>(
      model, connection, api, std::move(entry),
      model.faults().draw(model.settings().http.faults, *body, request.forced_fault));
  connection.attach(generation);
  model.prepare(api, body, [wanted = std::weak_ptr{generation}](const Verdict& verdict) {
    if (const auto kept = wanted.lock()) kept->begin(verdict);
  });
}

}  // namespace inferometer::sim
