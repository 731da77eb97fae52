#include <fmt/core.h>

#include <algorithm>
#include <vector>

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

class DrawnLengths final : public ItemSource {
 public:
  explicit DrawnLengths(const Plan& plan) : seed_{plan.seed} {
    for (const StagePlan& stage : plan.load.stages) {
      stages_.push_back({stage.input_length.value_or(plan.data.input_length.value_or(fixed(0))),
                         stage.output_length.value_or(plan.data.output_length.value_or(fixed(30)))});
    }
  }

  std::unique_ptr<ItemReader> read(std::uint32_t stage) const override {
    return stream_of([&lengths = stages_.at(stage), inputs = rng_for(seed_, "input length", stage),
                      outputs = rng_for(seed_, "output length", stage), taken = std::uint64_t{0}]() mutable {
      const std::uint64_t index = taken++;
      return std::optional{
          Item{{sample(lengths.input, inputs.fork(index)), sample(lengths.output, outputs.fork(index))}}};
    });
  }

  std::optional<LengthBounds> bounds() const override {
    LengthBounds bounds;
    for (const auto& [input, output] : stages_) {
      bounds.include({smallest(input), smallest(output)});
      bounds.include({largest(input), largest(output)});
    }
    return bounds;
  }

  std::string describe() const override {
    const std::string first = describe_lengths(stages_.front());
    const auto same = [&](const StageLengths& stage) { return describe_lengths(stage) == first; };
    return std::ranges::all_of(stages_, same) ? first
                                              : first + " in the first stage, and other lengths later";
  }

 private:
  Seed seed_;
  std::vector<StageLengths> stages_;
};

}  // namespace

std::unique_ptr<const ItemSource> drawn_lengths(const Plan& plan) {
  return std::make_unique<DrawnLengths>(plan);
}

}  // namespace inferometer::workload
