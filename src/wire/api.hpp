#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/plan/server.hpp"
#include "model/record.hpp"
#include "model/request.hpp"

namespace inferometer::json {
class View;
}

namespace inferometer::wire {

class BodyFields;
struct TextSpan {
  std::size_t start = 0, end = 0;
};

struct ToolCall {
  std::string id, name, arguments;
  std::optional<std::int64_t> index;  // By which a stream's events name it.
};

// What a reply's earlier events said, for APIs whose later ones build on it.
struct Earlier {
  std::optional<std::int64_t> fresh_input, cache_reads, cache_writes;
  std::int64_t output_tokens = 0;
  std::int64_t cumulative_events = 0;  // Those whose text began with all the text before them.
  std::vector<TextSpan> reasoning;     // Within the reply's text.
  std::vector<TextSpan> calling;       // The same, for tool calls.
  std::vector<ToolCall> tool_calls;
  bool refused = false;
  std::int64_t pieces = 0;       // Events with a part of the output, as against a whole message.
  bool hides_reasoning = false;  // There was reasoning that is encrypted, left out or only summarized.
};

// What one stream event, or one whole reply, says.
struct Event {
  Event(std::string& reply_text, Earlier& earlier_events) : text{reply_text}, earlier{earlier_events} {}

  void add_reasoning(std::string_view more) {
    if (more.empty()) return;
    std::vector<TextSpan>& spans = earlier.reasoning;
    if (spans.empty() || spans.back().end != text.size()) spans.push_back({text.size()});
    text += more;
    spans.back().end = text.size();
    has_output = true;
  }
  void add_answer(std::string_view more) {
    if (more.empty()) return;
    text += more;
    has_output = has_answer = true;
  }
  void add_refusal(std::string_view more) {
    add_answer(more);
    earlier.refused = earlier.refused || !more.empty();
  }
  // The call that a piece belongs to: a new one, unless it goes on with one of that index.
  ToolCall& call(std::optional<std::int64_t> index, std::string_view id, std::string_view name);
  // Adds to the answer, and to `part` of a call.
  void add_to_call(std::string& part, std::string_view more);

  std::string& text;  // The reply's generated output of every kind.
  Earlier& earlier;
  bool has_output = false;
  bool has_answer = false;  // Some of the output was not reasoning.
  bool has_choice = false;  // OpenAI's `choices` is not empty.
  bool has_role = false;
  bool has_empty_text = false;     // A delta's text is there, and empty.
  bool opens = false;              // It comes before any token is made, or with the first.
  bool recognized = false;         // It has the shape of this API's replies.
  bool failed = false;             // In a way that only this API has.
  bool is_last = false;            // It stands for [DONE].
  std::string_view finish_reason;  // In the words of OpenAI's chat, where it has one.
  Usage usage;
  std::int64_t unexplained_tokens = 0;        // By how much the usage's total exceeds the sum of its parts.
  std::optional<std::int64_t> tokens_so_far;  // If the event says so outside its usage.
};

// How one API spells its requests and replies.
struct Api {
  ApiType type;
  // Both throw an Error for what the API cannot express. Fields come in the spelling of OpenAI's chat.
  void (*write_prompt)(const Request& request, BodyFields& body);
  JsonField (*translate_field)(const JsonField& field) = [](const JsonField& field) { return field; };
  void (*read_event)(const json::View& json, Event& event);
  bool ends_with_done = false;  // As OpenAI's streams of choices do. Any other has a last event of its own.
  bool needs_text = false;      // A reply without any has failed.
  std::string_view content_type = "application/json";
  std::string (*encode)(const std::string& json) = nullptr;  // For any other type: a body from its fields.
  std::string_view key_header;                               // Takes the API key.
  std::string_view version_header, version;

  const ApiTraits& traits() const { return traits_of(type); }
};

const Api& api_for(ApiType type);

}  // namespace inferometer::wire
