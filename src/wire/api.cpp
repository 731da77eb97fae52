#include "wire/api.hpp"

#include <array>

#include "wire/openai.hpp"

namespace inferometer::wire {

const Api& api_for(ApiType type) {
  // In the order of ApiType.
  static constexpr std::array<Api, names_of(ApiType{}).size()> apis{{
      {"/v1/completions", write_completion_request, read_openai_event},
      {"/v1/chat/completions", write_chat_request, read_openai_event},
  }};
  return apis.at(static_cast<std::size_t>(type));
}

}  // namespace inferometer::wire
