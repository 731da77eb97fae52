#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/request.hpp"
#include "prompts/passes.hpp"
#include "prompts/text/random_text.hpp"

// A session is a graph of requests with waits. Its shape is known at once, and its text a turn at a time.
namespace inferometer::workload {

// A run of a turn's messages.
struct Segment {
  enum class Kind : std::uint8_t {
    own,     // The next `count` of TurnContent::messages.
    shared,  // The first `count` messages of turn `from`, as it sent them. It takes none of the content's.
    reply    // The live reply of turn `from`. It takes one of the content's: the reply as recorded.
  };

  Kind kind = Kind::own;
  std::uint32_t count = 1;
  std::uint32_t from = 0;   // An ancestor, through `after`.
  bool is_relayed = false;  // Of a reply: only its text goes on, in the role of the content's message.
};

struct Turn {
  std::string id;                    // For reports; it may be empty.
  std::vector<std::uint32_t> after;  // Earlier turns, all of which must have ended.
  Duration wait{};                   // From the last of those, or from the session's start.
  std::vector<Segment> segments;
  bool is_for_user = true;     // Its reply is text for a person: no tool call, and no part of a tool's work.
  bool is_structured = false;  // Its reply is JSON for a program.
};

struct TurnContent {
  // In the spelling of OpenAI's chat, with "tool_calls" and "tool_call_id" among their fields.
  std::vector<Message> messages;
  std::vector<std::int64_t> tokens;  // Of each message. Empty: they are counted.
  // Text that many sessions share, and so keep once. It goes before the first message's, with a space.
  std::shared_ptr<const CountedText> opening;
  std::int64_t max_tokens = 0;
  std::vector<JsonField> fields;  // Such as "tools" and "tool_choice".
  bool may_stop_early = false;    // `ignore_eos` is not sent.
  std::string model;              // Empty: the server's.
  std::vector<Header> headers;
  std::vector<TurnLabel> labels;
  std::optional<std::uint64_t> row;
  std::shared_ptr<const Rubric> rubric;
};

struct SessionGraph {
  std::string id;      // Any text.
  std::string source;  // Such as the trace file.
  std::vector<Turn> turns;
  // Called once for a turn, on any thread, shortly before it is due. An Error fails the session.
  std::function<TurnContent(std::uint32_t turn)> content;

  bool is_marked = false;          // Its own messages start with a mark that no other session has.
  bool outlives_failures = false;  // A failed turn is left out of the history, and the next one follows.
  // Why it cannot be run. It is then reported as failed, and nothing is sent.
  std::optional<std::string> fault;
  SkippedRows skipped_rows;
  Pass pass;

  std::string name_of_turn(std::uint32_t turn) const {
    return turns[turn].id.empty() ? "turn_" + std::to_string(turn) : turns[turn].id;
  }
};

}  // namespace inferometer::workload
