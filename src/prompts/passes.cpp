#include "prompts/passes.hpp"

#include <functional>
#include <ranges>

#include "model/roles.hpp"

namespace inferometer::workload {
namespace {

// One that is first met after so many others counts as a row's own, which errs on the cold side.
constexpr std::size_t most_remembered = 100'000;

}  // namespace

Pass Passes::of_row(std::span<const Message> messages, std::string_view system_text) {
  if (number_ == 0) ++rows_;
  if (system_text.empty() && (messages.empty() || !is_system(messages.front()))) return {number_};
  const std::hash<std::string_view> hash_of;
  std::size_t hash = hash_of(system_text);
  for (const Message& message : messages | std::views::take_while(is_system)) {
    hash = 31 * hash + hash_of(message.content);
    for (const ContentPart& part : message.parts) hash = 31 * hash + hash_of(part.data);
  }
  const auto known = is_shared_.find(hash);
  if (number_ > 0) return {number_, rows_ == 1 || (known != is_shared_.end() && known->second)};
  if (known != is_shared_.end()) {
    known->second = true;
  } else if (is_shared_.size() < most_remembered) {
    is_shared_.emplace(hash, false);
  }
  return {};
}

}  // namespace inferometer::workload
