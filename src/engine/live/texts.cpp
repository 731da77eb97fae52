#include "engine/live/texts.hpp"

#include <utility>
#include <vector>

#include "base/secrets.hpp"
#include "datasets/row.hpp"
#include "sessions/tool_calls.hpp"
#include "wire/as_written.hpp"
#include "wire/openai.hpp"

namespace inferometer::engine {

std::shared_ptr<const Texts> texts_of(const Request& request) {
  auto texts = std::make_shared<Texts>();
  texts->prompt = request.prompt;
  texts->prompt_ids = request.prompt_ids;
  std::vector<Message> messages;
  messages.reserve(request.messages.size());
  for (const Message& message : request.messages) {
    messages.push_back({message.role, workload::text_of(message), {}, message.fields});
    std::erase_if(messages.back().fields,
                  [](const JsonField& field) { return field.key == wire::as_written_key; });
  }
  if (messages.size() == 1 && messages.front().role == "user" && !request.turn) {
    texts->prompt = std::move(messages.front().content);
  } else if (!messages.empty()) {
    texts->messages = wire::messages_json(messages);
  }
  for (const JsonField& field : request.fields) {
    if (field.key == "tools") texts->tools = field.json;
  }
  return texts;
}

std::shared_ptr<const Texts> with_reply(Texts asked, const wire::Reply& reply,
                                        std::span<const std::string> secrets) {
  auto texts = std::make_shared<Texts>(std::move(asked));
  texts->output = reply.content();
  texts->reasoning = reply.thoughts();
  if (!reply.chunk_ends.empty()) texts->first_chunk_bytes = reply.chunk_ends.front();
  redact(texts->output, secrets);
  redact(texts->reasoning, secrets);
  std::vector<wire::ToolCall> calls = reply.tool_calls;
  for (wire::ToolCall& call : calls) {
    for (std::string* text : {&call.id, &call.name, &call.arguments}) redact(*text, secrets);
  }
  if (!calls.empty()) texts->tool_calls = workload::tool_calls_json(calls);
  return texts;
}

}  // namespace inferometer::engine
