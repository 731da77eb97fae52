#include "engine/recorder.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/sample.hpp"
#include "core/secrets.hpp"
#include "engine/texts.hpp"
#include "engine/tracing/spans.hpp"

namespace inferometer::engine {
namespace {

bool in_checked_sample(const RequestId& id) { return id.index < 100 || id.index % 20 == 0; }

// The tokens in the stream, by the server's count: some servers count reasoning that they do not send.
std::optional<std::int64_t> streamed_tokens(const wire::Reply& reply) {
  const auto total = reply.usage.completion_tokens;
  const bool sent_reasoning = reply.first_answer != reply.chunks.front().at;
  return total && !sent_reasoning ? *total - reply.usage.reasoning_tokens.value_or(0) : total;
}

// An estimate, as the server may have split the text otherwise than encoding it does. Each chunk has one
// token, and the rest of the server's count is dealt out by how many more each seems to hold.
void count_each_chunk(wire::Reply& reply, const std::optional<Tokenizer>& tokenizer) {
  std::vector<std::int64_t> weights;
  for (std::size_t i = 0, from = 0; i < reply.chunks.size(); from = reply.chunk_ends[i++]) {
    const std::string_view text = std::string_view{reply.text}.substr(from, reply.chunk_ends[i] - from);
    const std::size_t size = tokenizer ? tokenizer->count(text, SpecialTokens::omit) : text.size() + 1;
    weights.push_back(std::max<std::int64_t>(static_cast<std::int64_t>(size) - 1, 0));
  }
  const std::int64_t total_weight = std::reduce(weights.begin(), weights.end());
  std::int64_t extra = tokenizer ? total_weight : 0;
  if (const auto total = streamed_tokens(reply)) {
    extra = tokenizer ? std::min(extra, *total - std::ssize(weights)) : *total - std::ssize(weights);
  }
  if (extra <= 0 || total_weight == 0) return;
  std::int64_t weight_so_far = 0;
  std::int64_t dealt = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weight_so_far += weights[i];
    const std::int64_t due = (extra * weight_so_far + total_weight / 2) / total_weight;
    reply.chunks[i].tokens = static_cast<std::uint32_t>(1 + due - std::exchange(dealt, due));
  }
}

std::shared_ptr<const Sample> answered(const Sample& asked, const wire::Reply& reply,
                                       std::span<const std::string> secrets) {
  auto sample = std::make_shared<Sample>(asked);
  sample->reply = reply.content();
  redact(sample->reply, secrets);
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
      body_secrets_{secrets_in(plan.api.extra_body, plan.secrets)} {}

Record Recorder::complete(Landed landed) const {
  Record record = std::move(landed.record);
  wire::Reply& reply = landed.reply;
  const bool is_measured = record.outcome == Outcome::success && record.id.phase == Phase::measure;
  if (is_measured && reply.generated) count_tokens(record, reply);
  if (landed.constraint) record.constraint = judge_.check(*landed.constraint, record, reply, secrets_);
  if (record.content && record.outcome == Outcome::success)
    record.content = with_reply(*record.content, reply);
  if (record.sample && record.outcome == Outcome::success)
    record.sample = answered(*record.sample, reply, secrets_);
  if (record.texts && record.outcome == Outcome::success)
    record.texts = with_reply(*record.texts, reply, secrets_);
  record.chunks = std::move(reply.chunks);
  record.blank_chunks = std::move(reply.blank_chunks);
  record.first_answer = reply.first_answer;
  record.usage = reply.usage;
  record.finish_reason = std::move(reply.finish_reason);
  record.error = std::move(reply.error);
  if (record.error) record.received = std::move(reply.received);
  if (record.bodies && reply.bodies) {
    reply.bodies->request = std::move(record.bodies->request);
    record.bodies = std::move(reply.bodies);
  }
  redact_all(record);
  return record;
}

void Recorder::count_tokens(Record& record, wire::Reply& reply) const {
  const bool token_a_chunk = reply.usage.completion_tokens == std::ssize(reply.chunks);
  if (!token_a_chunk && !reply.server_counted_chunks && !reply.chunks.empty())
    count_each_chunk(reply, tokenizer_);
  if (tokenizer_ && (!token_a_chunk || in_checked_sample(record.id))) {
    record.client_output_tokens =
        static_cast<std::int64_t>(tokenizer_->count(reply.text, SpecialTokens::omit));
  }
}

void Recorder::redact_all(Record& record) const {
  if (record.error) redact(record.error->message, secrets_);
  redact(record.received, secrets_);
  redact(record.finish_reason, secrets_);
  if (!record.bodies) return;
  // A live reply may quote a secret, and is then part of the next request.
  redact(record.bodies->request, record.turn ? secrets_ : body_secrets_);
  redact(record.bodies->response, secrets_);
  redact(record.bodies->usage, secrets_);
  for (std::string& event : record.bodies->chunk_events) redact(event, secrets_);
}

}  // namespace inferometer::engine
