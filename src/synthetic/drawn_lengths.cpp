#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "prompts/length_draws.hpp"
#include "prompts/lengths.hpp"
#include "synthetic/lengths.hpp"

namespace inferometer::workload {
namespace {

Distribution fixed(double length) { return {.type = Distribution::Type::fixed, .mean = length}; }

struct StageLengths {
  Distribution input, output;
};

std::string describe_lengths(const Distribution& distribution) {
  const std::string range = describe_range(distribution);
  return smallest(distribution) == largest(distribution)
             ? range
             : fmt::format("{} ({})", range, name_of(distribution.type));
}

std::string describe_lengths(const StageLengths& lengths) {
  if (largest(lengths.output) == 0) {
    return largest(lengths.input) == 0 ? "with no output"
                                       : fmt::format("of {} tokens", describe_lengths(lengths.input));
  }
  const std::string output = describe_lengths(lengths.output);
  if (largest(lengths.input) == 0) return fmt::format("with {} tokens out", output);
  return fmt::format("of {} tokens, {} out", describe_lengths(lengths.input), output);
}

std::string describe_lengths(const std::vector<StageLengths>& stages) {
  const std::string first = stages.empty() ? "" : describe_lengths(stages.front());
  const auto same = [&](const StageLengths& stage) { return describe_lengths(stage) == first; };
  return std::ranges::all_of(stages, same) ? first : first + " in the first stage, and other lengths later";
}

}  // namespace

ItemSource drawn_lengths(const Plan& plan) {
  std::vector<StageLengths> stages;
  LengthBounds bounds;
  for (const StagePlan& stage : plan.load.stages) {
    stages.push_back({stage.input_length.value_or(plan.data.input_length.value_or(fixed(0))),
                      stage.output_length.value_or(plan.data.output_length.value_or(fixed(30)))});
    const auto& [input, output] = stages.back();
    bounds.include({smallest(input), smallest(output)});
    bounds.include({largest(input), largest(output)});
  }
  const auto read = [stages, &plan](std::uint32_t stage) {
    return numbered_items([draw = draw_lengths(plan, stage, stages.at(stage).input, stages.at(stage).output)](
                              std::uint64_t /*index*/) { return Item{draw()}; });
  };
  return {read, bounds, describe_lengths(stages)};
}

}  // namespace inferometer::workload
