#pragma once

#include <cstdint>
#include <optional>

#include "core/distribution.hpp"
#include "core/names.hpp"
#include "core/plan/load.hpp"

namespace inferometer {

enum class DataType : std::uint8_t { mock, random };
constexpr auto names_of(DataType /*tag*/) { return name_list("mock", "random"); }

// What to do with a request that cannot fit the server's context length.
enum class Overflow : std::uint8_t { error, clip, skip, send };
constexpr auto names_of(Overflow /*tag*/) { return name_list("error", "clip", "skip", "send"); }

struct DataPlan {
  DataType type = DataType::mock;
  std::optional<Distribution> input_length, output_length;
  std::optional<TracePlan> trace;  // Gives the lengths, in place of the distributions, and the request count.
  Overflow overflow = Overflow::error;
};

}  // namespace inferometer
