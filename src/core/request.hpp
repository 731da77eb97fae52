#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/names.hpp"
#include "core/time.hpp"

namespace inferometer {

enum class Phase : std::uint8_t { measure };
constexpr auto names_of(Phase /*tag*/) { return name_list("measure"); }

struct RequestId {
  Phase phase = Phase::measure;
  std::uint32_t stage = 0;
  std::uint64_t index = 0;  // From 0 in each stage.
};

struct Message {
  std::string role, content;
};

// What to ask a model, in no API's spelling.
struct Request {
  RequestId id;
  std::optional<Duration> due;  // From the stage's start. Absent in a closed loop, where a free slot decides.
  std::string prompt;           // For completions.
  std::vector<Message> messages;  // For chat.
  // By our tokenizer: with special tokens for completions, and the messages' text alone for chat.
  std::optional<std::int64_t> prompt_tokens;
  std::int64_t max_tokens = 0;
};

}  // namespace inferometer
