#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sim/server/settings.hpp"

namespace inferometer::sim {

// The routes that only turn text into ids or back.
enum class TokenQuery : std::uint8_t { tokenize, detokenize, render_completion, render_chat, count_message };

struct QueryReply {
  int status;
  std::string json;
};

// Any thread may call it.
QueryReply answer(const Settings& settings, TokenQuery query, std::string_view body);

}  // namespace inferometer::sim
