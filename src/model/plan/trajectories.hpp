#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace inferometer {

// Recorded conversations, a message to a row, as mlcommons/endpoints' `agentic_inference` replays them.
struct TrajectoriesPlan {
  std::string path;
  std::optional<std::uint64_t> count;  // Absent: each conversation once.
  std::int64_t max_tokens = 1024;      // For a turn whose rows give none.
  std::vector<std::string> routing_headers;
  bool salt = false;
  bool delays = false;
  bool stops_with_first_user = false;  // Nothing is sent once a place finds no conversation left.
  bool graded = false;
};

}  // namespace inferometer
