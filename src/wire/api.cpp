#include "wire/api.hpp"

#include <algorithm>
#include <array>

#include "wire/anthropic.hpp"
#include "wire/embeddings.hpp"
#include "wire/openai.hpp"
#include "wire/responses.hpp"
#include "wire/sglang.hpp"

namespace inferometer::wire {
namespace {

JsonField unchanged(const JsonField& field) { return field; }

}  // namespace

ToolCall& Event::call(std::optional<std::int64_t> index, std::string_view id, std::string_view name) {
  constexpr std::size_t most_calls = 1024;  // Further ones run into the last, which keeps this search short.
  std::vector<ToolCall>& calls = earlier.tool_calls;
  if (calls.size() == most_calls) return calls.back();
  const auto last = std::ranges::find(calls.rbegin(), calls.rend(), index, &ToolCall::index);
  // Some servers give every call the same index, or none.
  const bool is_new = last == calls.rend() || (!id.empty() && !last->id.empty() && id != last->id) ||
                      (!index && id.empty() && !name.empty());
  ToolCall& found = is_new ? calls.emplace_back(ToolCall{.index = index}) : *last;
  if (found.id.empty()) found.id = id;
  return found;
}

void Event::add_to_call(std::string& part, std::string_view more) {
  if (more.empty()) return;
  std::vector<TextSpan>& spans = earlier.calling;
  if (spans.empty() || spans.back().end != text.size()) spans.push_back({text.size()});
  add_answer(more);
  spans.back().end = text.size();
  part += more;
}

const Api& api_for(ApiType type) {
  // In the order of ApiType.
  static constexpr std::array<Api, names_of(ApiType{}).size()> apis{{
      {"/v1/completions", write_completion_prompt, unchanged, read_openai_event},
      {"/v1/chat/completions", write_chat_prompt, unchanged, read_openai_event},
      {"/v1/messages", write_anthropic_prompt, translate_anthropic_field, read_anthropic_event},
      {"/v1/responses", write_responses_prompt, translate_responses_field, read_responses_event},
      {.route = "/v1/embeddings",
       .write_prompt = write_embeddings_prompt,
       .translate_field = unchanged,
       .read_event = read_embeddings_reply,
       .generates = false},
      {.route = "/generate",
       .write_prompt = write_sglang_prompt,
       .translate_field = translate_sglang_field,
       .read_event = read_sglang_event,
       .options_key = "sampling_params",
       .names_model = false},
  }};
  return apis.at(static_cast<std::size_t>(type));
}

}  // namespace inferometer::wire
