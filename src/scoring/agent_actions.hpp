#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/rubric.hpp"
#include "model/texts.hpp"

// Whether an agent's reply does what the recorded one did.
namespace inferometer::scoring {

Domain domain_of(std::string_view conversation_id);

// The well-known programs that calls to the tool `bash` start, each under one name. `tool_calls` is JSON.
std::vector<std::string> programs_called(std::string_view tool_calls);

// Such as "I042". Empty if the reply names none.
std::string intent_in(const Texts& reply);

struct TurnGrade {
  double score = 0;                // From 0 to 1.
  std::vector<std::string> found;  // The intent, or the programs.
};

// `rubric` must expect something.
TurnGrade grade_turn(const Rubric& rubric, const Texts& reply);

}  // namespace inferometer::scoring
