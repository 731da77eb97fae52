#include <fmt/core.h>

#include "core/text.hpp"
#include "workload/data/lengths.hpp"

namespace inferometer::workload {
namespace {

Distribution fixed(double length) { return {.type = Distribution::Type::fixed, .mean = length}; }

std::string describe_range(const Distribution& distribution) {
  const std::int64_t least = smallest(distribution);
  const std::int64_t most = largest(distribution);
  if (least == most) return std::to_string(least);
  return fmt::format("{}-{} ({})", least, most, name_of(distribution.type));
}

class DrawnLengths final : public ItemSource {
 public:
  explicit DrawnLengths(const Plan& plan)
      : seed_{plan.seed},
        input_{plan.data.input_length.value_or(fixed(0))},
        output_{plan.data.output_length.value_or(fixed(30))} {}

  std::unique_ptr<ItemReader> read(std::uint32_t stage) const override {
    return std::make_unique<Reader>(*this, stage);
  }

  LengthBounds bounds() const override {
    LengthBounds bounds;
    bounds.include({smallest(input_), smallest(output_)});
    bounds.include({largest(input_), largest(output_)});
    return bounds;
  }

  std::string describe() const override {
    const std::string output = describe_range(output_);
    if (largest(input_) == 0) return fmt::format("with {} tokens out", output);
    return fmt::format("of {} tokens, {} out", describe_range(input_), output);
  }

 private:
  class Reader final : public ItemReader {
   public:
    Reader(const DrawnLengths& source, std::uint32_t stage)
        : source_{source},
          input_rng_{rng_for(source.seed_, "input length", stage)},
          output_rng_{rng_for(source.seed_, "output length", stage)} {}

    std::optional<Item> next() override {
      const std::uint64_t index = index_++;
      return Item{
          {sample(source_.input_, input_rng_.fork(index)), sample(source_.output_, output_rng_.fork(index))}};
    }

   private:
    const DrawnLengths& source_;
    Rng input_rng_, output_rng_;
    std::uint64_t index_ = 0;
  };

  Seed seed_;
  Distribution input_, output_;
};

}  // namespace

std::unique_ptr<const ItemSource> drawn_lengths(const Plan& plan) {
  return std::make_unique<DrawnLengths>(plan);
}

}  // namespace inferometer::workload
