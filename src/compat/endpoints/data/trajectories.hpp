#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/data.hpp"

namespace inferometer::compat::endpoints {

// Recorded conversations, a message to a row, as mlcommons/endpoints' `agentic_inference` replays them.
struct TrajectoriesPlan final : FrontEndData {
  std::string path;
  std::optional<std::uint64_t> count;  // Absent: each conversation once.
  std::int64_t max_tokens = 1024;      // For a turn whose rows give none.
  std::vector<std::string> routing_headers;
  bool salt = false;
  bool delays = false;
  bool graded = false;

  workload::SourceRow makers() const override;
  void check() const;  // Reads the file as a run would, and throws Error at its first fault.
};

}  // namespace inferometer::compat::endpoints
