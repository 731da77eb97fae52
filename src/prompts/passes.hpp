#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>

#include "model/request.hpp"

namespace inferometer::workload {

// Which time round a prompt is sent, for data that starts again at its end.
struct Pass {
  std::uint64_t number = 0;    // From 0. A stage counts from the one that it starts in.
  bool shares_system = false;  // Other rows have its system prompt too, so a later pass may find that cached.
};

// Counts the passes over a file, and learns in the first which system prompts its rows share.
class Passes {
 public:
  Pass of_row(std::span<const Message> messages, std::string_view system_text = {});
  void start_next() { ++number_; }

 private:
  std::uint64_t number_ = 0, rows_ = 0;
  std::unordered_map<std::size_t, bool> is_shared_;  // By a system prompt's hash.
};

}  // namespace inferometer::workload
