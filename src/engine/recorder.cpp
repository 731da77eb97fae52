#include "engine/recorder.hpp"

#include <algorithm>
#include <utility>

#include "core/secrets.hpp"

namespace inferometer::engine {
namespace {

bool in_checked_sample(const RequestId& id) { return id.index < 100 || id.index % 20 == 0; }

// An estimate: the server may have split the text into other tokens than encoding it gives.
void count_each_chunk(wire::Reply& reply, const Tokenizer& tokenizer) {
  const std::string_view text = reply.text;
  for (std::size_t i = 0, from = 0; i < reply.chunks.size(); from = reply.chunk_ends[i++]) {
    const std::size_t tokens =
        tokenizer.count(text.substr(from, reply.chunk_ends[i] - from), SpecialTokens::omit);
    reply.chunks[i].tokens = static_cast<std::uint32_t>(std::max<std::size_t>(tokens, 1));
  }
}

void count_tokens(Record& record, wire::Reply& reply, const Tokenizer& tokenizer) {
  const bool token_a_chunk = reply.usage.completion_tokens == static_cast<std::int64_t>(reply.chunks.size());
  if (!token_a_chunk && !reply.server_counted_chunks) count_each_chunk(reply, tokenizer);
  if (!token_a_chunk || in_checked_sample(record.id)) {
    record.client_output_tokens = static_cast<std::int64_t>(tokenizer.count(reply.text, SpecialTokens::omit));
  }
}

void redact_all(Record& record, std::span<const std::string> secrets) {
  if (record.error) redact(record.error->message, secrets);
  redact(record.finish_reason, secrets);
  if (!record.bodies) return;
  for (std::string* text : {&record.bodies->request, &record.bodies->response, &record.bodies->usage}) {
    redact(*text, secrets);
  }
  for (std::string& event : record.bodies->chunk_events) redact(event, secrets);
}

}  // namespace

Record complete_record(Landed landed, const std::optional<Tokenizer>& tokenizer,
                       std::span<const std::string> secrets) {
  Record record = std::move(landed.record);
  wire::Reply& reply = landed.reply;
  if (tokenizer && record.outcome == Outcome::success && record.id.phase == Phase::measure)
    count_tokens(record, reply, *tokenizer);
  record.chunks = std::move(reply.chunks);
  record.first_answer = reply.first_answer;
  record.usage = reply.usage;
  record.finish_reason = std::move(reply.finish_reason);
  record.error = std::move(reply.error);
  if (record.bodies && reply.bodies) {
    reply.bodies->request = std::move(record.bodies->request);
    record.bodies = std::move(reply.bodies);
  }
  redact_all(record, secrets);
  return record;
}

}  // namespace inferometer::engine
