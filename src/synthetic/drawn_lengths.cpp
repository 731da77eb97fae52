#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "prompts/length_ranges.hpp"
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
    return std::make_unique<Reader>(*this, stage);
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
  class Reader final : public ItemReader {
   public:
    Reader(const DrawnLengths& source, std::uint32_t stage)
        : lengths_{source.stages_.at(stage)},
          input_rng_{rng_for(source.seed_, "input length", stage)},
          output_rng_{rng_for(source.seed_, "output length", stage)} {}

    std::optional<Item> next() override {
      const std::uint64_t index = index_++;
      return Item{
          {sample(lengths_.input, input_rng_.fork(index)), sample(lengths_.output, output_rng_.fork(index))}};
    }

   private:
    const StageLengths& lengths_;
    Rng input_rng_, output_rng_;
    std::uint64_t index_ = 0;
  };

  Seed seed_;
  std::vector<StageLengths> stages_;
};

}  // namespace

std::unique_ptr<const ItemSource> drawn_lengths(const Plan& plan) {
  return std::make_unique<DrawnLengths>(plan);
}

}  // namespace inferometer::workload
