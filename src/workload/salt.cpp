#include "workload/salt.hpp"

#include <algorithm>

namespace inferometer::workload {

std::string& leading_text(Message& message) {
  if (message.parts.empty()) return message.content;
  if (message.parts.front().media) message.parts.insert(message.parts.begin(), ContentPart{});
  return message.parts.front().data;
}

// Encoding the text would not do: a stand-in tokenizer has one id for most of it.
std::int64_t salt_ids(std::vector<TokenId>& ids, std::string_view digits, const Tokenizer& tokenizer) {
  constexpr std::size_t values = 256;
  constexpr std::size_t past_control_tokens = 1000;
  const std::size_t size = tokenizer.vocabulary_size();
  const std::size_t first = std::min(past_control_tokens, size - std::min(size, values));
  std::vector<TokenId> salt;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    const std::size_t value = std::stoul(std::string{digits.substr(0, 2)}, nullptr, 16);
    salt.push_back(static_cast<TokenId>((first + value) % size));
  }
  const bool keeps_bos_first = ids.front() < size && tokenizer.is_special(ids.front());
  ids.insert(ids.begin() + (keeps_bos_first ? 1 : 0), salt.begin(), salt.end());
  return std::ssize(salt);
}

}  // namespace inferometer::workload
