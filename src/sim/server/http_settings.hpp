#pragma once

#include <cstdint>
#include <string>

#include "base/names.hpp"
#include "sim/server/adapters.hpp"
#include "sim/server/faults/settings.hpp"

namespace inferometer::sim {

enum class Mode : std::uint8_t { random, echo };
constexpr auto names_of(Mode /*tag*/) { return name_list("random", "echo"); }

constexpr std::int64_t max_embedding_dimensions = 16'384;

// What replies say, and how they go wrong.
struct HttpSettings {
  Mode mode = Mode::random;
  std::int64_t embedding_dimensions = 384;
  FaultSettings faults;

  std::string model_root;  // What /v1/models says the served names stand for. Empty for themselves.
  Adapters adapters;
  Duration startup_duration{};
  bool request_id_headers = false;
  std::string pod_header, namespace_header;  // Whole lines, or empty.
};

}  // namespace inferometer::sim
