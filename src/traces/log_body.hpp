#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "json/value.hpp"
#include "model/apis.hpp"

namespace inferometer::workload {

// A request's body, wherever a log's row keeps it, without what only the gateway reads.
struct LogBody {
  std::string json;     // Empty if the row has none that can be sent.
  std::string problem;  // Why not, if it has one.
  std::optional<ApiType> api;
  std::string model, user;
  std::int64_t output_limit = 0;
};

bool is_prompt_key(std::string_view key);

// `column` is the user's name for its place, or empty. `api` is that of the row's route.
LogBody find_body(json::Value row, std::string_view column, std::optional<ApiType> api);

}  // namespace inferometer::workload
