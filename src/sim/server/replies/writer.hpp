#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/server/job.hpp"

namespace inferometer::sim {

// Tokens of one choice that go out together.
struct Delta {
  std::size_t choice = 0;
  std::int64_t total = 0;  // The choice's tokens so far, with these.
  bool first = false, last = false;
  std::string text;
  std::vector<TokenId> ids;
};

// What a reply is about. The job must outlive its writer.
struct ReplyContext {
  const Job& job;
  std::string id, model;
  std::int64_t created;           // Seconds since 1970.
  std::int64_t usage_factor = 1;  // Above 1 for the fault that gives wrong counts.

  std::int64_t reported(std::int64_t tokens) const { return tokens * usage_factor; }
  bool hit_limit() const { return job.choices.front().finish_reason == "length"; }
  const std::string& tool() const { return job.choices.front().tool; }
  bool met_stop() const { return !job.choices.front().matched_stop.empty(); }
  std::string matched_stop(std::size_t choice = 0) const;  // As JSON.
  std::string call_id(std::string_view prefix, std::size_t choice = 0) const;
};

// Spells one reply in its API's format. It shares no code with the client's decoders, so that one mistake
// cannot hide on both sides.
class ReplyWriter {
 public:
  explicit ReplyWriter(ReplyContext context) : context_{std::move(context)} {}
  virtual ~ReplyWriter() = default;

  // `choices` holds each one entire.
  virtual void append_whole(std::string& out, std::span<const Delta> choices) = 0;

  // With the events that open or close the choice, if it is the first or the last.
  virtual void append_delta(std::string& out, const Delta& delta) = 0;
  virtual void append_end(std::string& /*out*/) {}  // After all choices, and before any [DONE].
  virtual void append_error(std::string& out, const Refusal& error) {
    out += "data: " + error.json() + "\n\n";
  }
  virtual bool ends_with_done() const { return false; }

 protected:
  const ReplyContext& context() const { return context_; }
  const Job& job() const { return context_.job; }

 private:
  ReplyContext context_;
};

// What a router passes on to the server that decodes, as a last field. Empty unless the request asked.
std::string_view handover_field(const Job& job);

std::string reply_id(Api api, std::uint64_t number);
std::unique_ptr<ReplyWriter> make_reply_writer(Api api, ReplyContext context);

std::unique_ptr<ReplyWriter> completions_writer(ReplyContext context);
std::unique_ptr<ReplyWriter> chat_writer(ReplyContext context);
std::unique_ptr<ReplyWriter> messages_writer(ReplyContext context);
std::unique_ptr<ReplyWriter> responses_writer(ReplyContext context);
std::unique_ptr<ReplyWriter> sglang_writer(ReplyContext context);
std::unique_ptr<ReplyWriter> embeddings_writer(ReplyContext context);
std::unique_ptr<ReplyWriter> token_ids_writer(ReplyContext context);
std::unique_ptr<ReplyWriter> rerank_writer(ReplyContext context);
std::unique_ptr<ReplyWriter> transcriptions_writer(ReplyContext context);

}  // namespace inferometer::sim
