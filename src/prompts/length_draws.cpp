#include "prompts/length_draws.hpp"

#include "schedule/numpy_random.hpp"

namespace inferometer::workload {
namespace {

bool is_flat(const Distribution& lengths) {
  return lengths.type == Distribution::Type::uniform || lengths.type == Distribution::Type::fixed;
}

// The tools draw all the prompts' lengths, and then all the replies'.
std::function<Lengths()> draw_as_numpy(auto inputs, std::uint64_t count, const Distribution& input,
                                       const Distribution& output) {
  const auto draw = [](auto& source, const Distribution& lengths) -> std::int64_t {
    return smallest(lengths) + source.up_to(static_cast<std::uint32_t>(largest(lengths) - smallest(lengths)));
  };
  auto outputs = inputs;
  for (std::uint64_t i = 0; i < count; ++i) draw(outputs, input);
  return [=]() mutable { return Lengths{draw(inputs, input), draw(outputs, output)}; };
}

}  // namespace

std::function<Lengths()> draw_lengths(const Plan& plan, std::uint32_t stage, const Distribution& input,
                                      const Distribution& output) {
  const std::optional<std::uint64_t> count = plan.load.stages.at(stage).num_requests;
  if (plan.load.generator != Generator::own && count && is_flat(input) && is_flat(output)) {
    const Seed seed = plan.seed + stage;
    return plan.load.generator == Generator::numpy
               ? draw_as_numpy(schedule::NumpyGenerator{seed}, *count, input, output)
               : draw_as_numpy(schedule::NumpyLegacy{seed}, *count, input, output);
  }
  return [=, inputs = rng_for(plan.seed, "input length", stage),
          outputs = rng_for(plan.seed, "output length", stage), index = std::uint64_t{0}]() mutable {
    const std::uint64_t own = index++;
    return Lengths{sample(input, inputs.fork(own)), sample(output, outputs.fork(own))};
  };
}

}  // namespace inferometer::workload
