#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "core/random.hpp"
#include "sim/refusal.hpp"
#include "sim/request.hpp"
#include "sim/settings.hpp"

namespace inferometer::sim {

// A request that the model will answer.
struct Job {
  ReplyOptions options;
  std::int64_t prompt_tokens = 0;
  std::int64_t output_tokens = 0;
  std::string_view finish_reason;
  Rng text{0};
};

using Verdict = std::variant<Job, Refusal>;

// Parses, checks and counts a request, and decides its reply. Any thread may call it. The same arguments
// give the same verdict, so a reply does not depend on the requests around it.
Verdict prepare_job(const Settings& settings, Api api, std::string_view body);

}  // namespace inferometer::sim
