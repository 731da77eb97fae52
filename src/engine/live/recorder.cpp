#include "engine/live/recorder.hpp"

#include <algorithm>
#include <utility>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "engine/live/texts.hpp"
#include "engine/live/tracing/spans.hpp"
#include "model/sample.hpp"
#include "model/token_placement.hpp"

namespace inferometer::engine {
namespace {

bool in_checked_sample(const RequestId& id) { return id.index < 100 || id.index % 20 == 0; }

TokenClues clues_in(const wire::Reply& reply, const std::optional<Tokenizer>& tokenizer) {
  TokenClues clues{.most_tokens = 0,
                   .opens_with_role = reply.opens_with_role,
                   .hides_reasoning = reply.hides_reasoning,
                   .opened = reply.opened,
                   .finished = reply.finished};
  for (std::size_t i = 0, from = 0; i < reply.chunk_ends.size(); from = reply.chunk_ends[i++]) {
    const std::string_view text = std::string_view{reply.text}.substr(from, reply.chunk_ends[i] - from);
    const std::size_t size = tokenizer ? tokenizer->count(text, SpecialTokens::omit) : text.size() + 1;
    clues.surplus.push_back(std::max<std::int64_t>(static_cast<std::int64_t>(size) - 1, 0));
    *clues.most_tokens += most_tokens_in(text);
  }
  return clues;
}

std::shared_ptr<const Sample> answered(const Sample& asked, const wire::Reply& reply,
                                       std::span<const std::string> secrets) {
  auto sample = std::make_shared<Sample>(asked);
  sample->reply = reply.content();
  redact(sample->reply, secrets);
  redact(sample->truth, secrets);  // Or a right answer that is also a secret would score as wrong.
  for (const wire::ToolCall& call : reply.tool_calls) {
    FunctionCall& kept = sample->calls.emplace_back(FunctionCall{call.name, call.arguments});
    redact(kept.name, secrets);
    redact(kept.arguments, secrets);
  }
  return sample;
}

}  // namespace

Recorder::Recorder(const Plan& plan, std::optional<Tokenizer> tokenizer)
    : tokenizer_{std::move(tokenizer)},
      secrets_{plan.secrets},
      body_secrets_{secrets_in(plan.api.extra_body, plan.secrets)},
      generates_{traits_of(plan.api.type).generates()} {}

Record& Recorder::complete(Finished& finished) const {
  Record& record = finished.request->record;
  wire::Reply& reply = finished.reply;
  record.without_text =
      record.outcome == Outcome::success && reply.generated && reply.text.empty() && reply.tool_calls.empty();
  if (const auto& constraint = finished.request->constraint)
    record.constraint = judge_.check(*constraint, record, reply, secrets_);
  if (record.content && record.outcome == Outcome::success)
    record.content = with_reply(*record.content, reply);
  if (record.sample && record.outcome == Outcome::success)
    record.sample = answered(*record.sample, reply, secrets_);
  if (record.texts && record.outcome == Outcome::success)
    record.texts = with_reply(*record.texts, reply, secrets_);
  record.chunks = std::move(reply.chunks);
  record.blank_chunks = std::move(reply.blank_chunks);
  record.empty_texts = std::move(reply.empty_texts);
  record.first_answer = reply.first_answer;
  record.usage = reply.usage;
  // Or an embedding among a log's chats would pass for a reply of unknown length.
  if (generates_ && !traits_of(finished.request->api).generates()) record.usage.completion_tokens = 0;
  record.finish_reason = std::move(reply.finish_reason);
  record.reply_id = std::move(reply.id);
  const bool is_measured = record.outcome == Outcome::success && record.id.phase == Phase::measure;
  if (is_measured && reply.generated) {
    count_tokens(record, reply);
    skip_held_chunks(record);
  }
  record.error = std::move(reply.error);
  if (record.error) record.received = std::move(reply.received);
  if (record.bodies && reply.bodies) {
    reply.bodies->request = std::move(record.bodies->request);
    record.bodies = std::move(reply.bodies);
  }
  redact_all(record);
  return record;
}

void Recorder::count_tokens(Record& record, const wire::Reply& reply) const {
  const bool token_a_chunk = record.usage.completion_tokens == std::ssize(record.chunks);
  if (tokenizer_ && (!token_a_chunk || in_checked_sample(record.id))) {
    record.client_output_tokens =
        static_cast<std::int64_t>(tokenizer_->count(reply.text, SpecialTokens::omit));
  }
  if (!token_a_chunk && !reply.server_counted_chunks) place_tokens(record, clues_in(reply, tokenizer_));
}

void Recorder::redact_all(Record& record) const {
  if (record.error) redact(record.error->message, secrets_);
  redact(record.received, secrets_);
  redact(record.finish_reason, secrets_);
  for (std::string* name : {&record.request_id, &record.reply_id, &record.tags.upstream})
    redact(*name, secrets_);
  // A part must have the same name in a live run as in one that is read back.
  if (!record.tags.upstream.empty()) record.tags.upstream = printable(record.tags.upstream);
  if (!record.bodies) return;
  // A live reply may quote a secret, and is then part of the next request.
  redact(record.bodies->request, record.turn ? secrets_ : body_secrets_);
  redact(record.bodies->response, secrets_);
  redact(record.bodies->usage, secrets_);
  for (std::string& event : record.bodies->chunk_events) redact(event, secrets_);
}

}  // namespace inferometer::engine
