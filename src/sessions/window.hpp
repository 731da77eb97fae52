#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "model/request.hpp"
#include "prompts/outline.hpp"
#include "prompts/text/random_text.hpp"

namespace inferometer::workload {

// A message of a session, which all the turns that send it share.
struct Said {
  Message message;
  std::int64_t tokens = 0;                     // With the opening.
  std::shared_ptr<const CountedText> opening;  // As in TurnContent.
  // Those of `tokens` that a server may never put in the prompt, such as ids and earlier reasoning. They need
  // room, but are not reported.
  std::int64_t doubtful_tokens = 0;
  Pieces pieces;  // Only for a prediction, where the text may be a stand-in.

  Message whole() const;
};

// A turn's messages. One that was dropped leaves a null, so that the others keep their places.
using Lines = std::vector<std::shared_ptr<const Said>>;

// With `each` more for every message.
std::int64_t tokens_in(const Lines& lines, std::int64_t each);

// Brings `lines` within `room` tokens. It drops the oldest exchanges, whole, so that roles still alternate
// and no tool result loses its call. If that is not enough, it cuts the end off the system prompt, and then
// off the other messages.
void slide(Lines& lines, std::int64_t room, std::int64_t each, const Tokenizer& tokenizer, HistoryUse& use);

}  // namespace inferometer::workload
