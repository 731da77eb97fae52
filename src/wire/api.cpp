#include "wire/api.hpp"

#include <algorithm>

#include "wire/apis.hpp"

namespace inferometer::wire {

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

const Api& api_for(ApiType type) { return *spellings.at(static_cast<std::size_t>(type)); }

}  // namespace inferometer::wire
