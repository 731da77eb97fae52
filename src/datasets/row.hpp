#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datasets/row_json.hpp"
#include "model/plan/dataset.hpp"
#include "model/request.hpp"

namespace inferometer::workload {

// What a row says, before an API is chosen.
struct Row {
  enum class Kind : std::uint8_t {
    prompt,        // A user's message, perhaps after a system prompt. Any API takes it.
    messages,      // A chat that means something only as a chat.
    conversation,  // ShareGPT's turns. A completion takes the first.
    token_ids,     // Nothing but `ids`.
  };

  Kind kind = Kind::prompt;
  std::vector<Message> messages;
  std::vector<std::uint32_t> ids;  // May come beside messages, as the same prompt in tokens.
  std::optional<std::string> reply;
  std::string reasoning;  // That came before `reply`.
  std::optional<std::int64_t> output_tokens;
  std::vector<JsonField> fields;
  std::vector<MediaInfo> media;
  std::shared_ptr<const ReplyConstraint> schema;
  std::shared_ptr<const Sample> sample;
  bool is_whole_request = false;  // From a batch file, so a last assistant message is meant to be sent.
  std::string_view api;           // The only api.type that such a request is for. Empty: any.

  std::vector<std::string> used;    // Such as: prompt from "text".
  std::vector<std::string> unused;  // Keys.
  std::string long_unused;          // One of those, which has more text than the prompt.
};

// Throws BadRow. Local images are looked for in `folder`, then in the working directory.
Row read_row(json::Value value, const DataColumnNames& columns, const std::string& folder);

// OpenAI's messages or ShareGPT's turns, each an object or a string of JSON.
void read_messages(json::Value list, Row& row);
// A string, or a list of strings or of content parts.
void read_content(json::Value content, Message& message, Row& row);
// Links, data URLs, paths or {"bytes": base64}, alone or in a list. They go before the message's text.
void read_images(json::Value images, const std::string& folder, Message& message, Row& row);

bool says_nothing(const Message& message);
// The message's text, without its media.
std::string text_of(const Message& message);
// All that a model generated for this reply: its reasoning, its text and its tool calls.
std::string generated_text(const Message& reply);
void add_reasoning(std::string_view reasoning, Message& reply);  // Unless it has some.

// Rows of OpenAI's and Anthropic's batch files hold whole requests.
bool is_batch_request(const json::Value& object);

// Returns the request's body, with its prompt under the names that other rows use. Anthropic's messages and
// the Responses API's items go into `row` instead. Throws BadRow.
json::Value open_batch_request(const json::Value& object, Row& row);

// Many datasets keep a question, the text that it is about and its options in columns of their own. The next
// three join them in `message`, and leave a null in place of each column that they take.

// It goes before the question.
void add_context(json::Value& column, Message& message, Row& row);

// By their usual names, where the prompt's own (as column_key gives it) leaves no doubt of their roles and
// they are not `given` to others. What the prompt already holds is not added again.
void add_detected_parts(json::Value& object, std::string_view prompt_key, const DataColumnNames& given,
                        Message& message, Row& row);

// Alpaca and Dolly put what an instruction is about after it.
void add_instruction_input(json::Value& object, Message& message, Row& row);

}  // namespace inferometer::workload
