#include "sim/generation.hpp"

#include <algorithm>
#include <utility>

#include "sim/reply_writer.hpp"

namespace inferometer::sim {
namespace {

// Tokens beyond this wait as a number, not as bytes, so a slow reader costs no memory and a long reply
// without delays does not hold up the others.
constexpr std::size_t max_write_bytes = std::size_t{64} << 10U;

class Generation final : public Connection::Reply, private Scheduler::Sequence {
 public:
  Generation(Model& model, Connection& connection, Api api, LogEntry entry)
      : Sequence{model.scheduler()},
        model_{model},
        connection_{&connection},
        api_{api},
        entry_{std::move(entry)} {}

  void begin(const Verdict& verdict) {
    if (connection_ == nullptr) return;
    if (model_.log() == nullptr) entry_.body.reset();
    if (const auto* refusal = std::get_if<Refusal>(&verdict)) {
      refuse(*refusal);
      return;
    }
    job_ = std::get<Job>(verdict);
    entry_.prompt_tokens = job_.prompt_tokens;
    if (!enter_queue()) {
      refuse({429, "The waiting queue is full; see --max-waiting-queue-length."});
      return;
    }
    writer_ =
        make_reply_writer(api_, {entry_.id, model_.settings().model_names.front(), unix_seconds()}, job_);
    if (job_.options.stream) {
      entry_.status = 200;
      connection_->begin_events();
    }
    model_.catch_up_soon();
    // The head goes in this round of the loop, in one write with any tokens that are due by then.
    if (job_.options.stream && written_ == 0) connection_->wait_for_room();
  }

  void on_room() override { write_due_tokens(); }

  void on_sent(Instant at) override {
    if (model_.log() != nullptr && sent_ < written_) entry_.writes.push_back({at, written_ - sent_});
    sent_ = written_;
  }

  void on_end(bool aborted) override {
    connection_ = nullptr;
    entry_.aborted = aborted;
    if (aborted) model_.cancel(*this);
    if (TokenLog* log = model_.log()) log->add(std::move(entry_));
  }

 private:
  bool enter_queue() {
    const Scheduler::Demand demand{entry_.arrival, job_.output_tokens, job_.options.stream};
    if (model_.scheduler().submit(*this, demand)) return true;
    model_.catch_up();  // A slot may be overdue to come free.
    return model_.scheduler().submit(*this, demand);
  }

  void refuse(const Refusal& refusal) {
    entry_.status = refusal.status;
    connection_->refuse(refusal);
  }

  void on_admitted(Instant at, Instant first_token_due) override {
    entry_.admitted = at;
    entry_.first_token_due = first_token_due;
    if (model_.log() != nullptr && job_.options.stream) {
      entry_.writes.reserve(static_cast<std::size_t>(std::min<std::int64_t>(job_.output_tokens, 1024)));
    }
  }

  void on_tokens_due(std::int64_t total) override {
    due_ = total;
    if (job_.options.stream) {
      write_due_tokens();
    } else {
      write_whole();
    }
  }

  void write_due_tokens() {
    if (!connection_->has_unsent()) {
      std::string& events = model_.scratch();
      events.clear();
      for (; written_ < due_ && events.size() < max_write_bytes; ++written_) {
        writer_->append_token(events, written_, next_word());
      }
      connection_->write_events(events, written_ == job_.output_tokens);
    }
    if (written_ < due_) connection_->wait_for_room();
  }

  void write_whole() {
    std::string text;
    for (; written_ < due_; ++written_) text += next_word();
    std::string json;
    writer_->append_whole(json, text);
    entry_.status = 200;
    connection_->respond(200, json);
  }

  std::string_view next_word() { return model_.words().draw(job_.text, written_ == 0); }

  Model& model_;
  Connection* connection_;  // Null once the reply has ended.
  Api api_;
  LogEntry entry_;
  Job job_;
  std::unique_ptr<ReplyWriter> writer_;
  // Tokens that the scheduler has released, that the connection has, and that the kernel has.
  std::int64_t due_ = 0, written_ = 0, sent_ = 0;
};

}  // namespace

void start_generation(Model& model, Connection& connection, Api api, HttpRequest request) {
  const auto body = std::make_shared<const std::string>(std::move(request.body));
  const auto generation =
      std::make_shared<Generation>(model, connection, api,
                                   LogEntry{.id = reply_id(api, model.next_reply_number()),
                                            .request_id = std::move(request.request_id),
                                            .body = body,
                                            .arrival = request.arrival});
  connection.attach(generation);
  model.prepare(api, body, [wanted = std::weak_ptr{generation}](const Verdict& verdict) {
    if (const auto kept = wanted.lock()) kept->begin(verdict);
  });
}

}  // namespace inferometer::sim
