#include <fmt/core.h>

#include <limits>

#include "synthetic/lengths.hpp"

namespace inferometer::workload {
namespace {

// inference-perf's texts, which count from 1 in each stage.
std::string mock_text(ApiType api, std::uint64_t index) {
  return fmt::format("{} {}", takes_messages(api) ? "mock prompt" : "1 2 3", index + 1);
}

}  // namespace

DataSource make_mock_data(const DataInputs& inputs) {
  const bool has_lengths = inputs.plan.data.input_length || inputs.plan.load.stages.front().input_length;
  if (has_lengths || inputs.trace) return make_random_data(inputs);
  const ApiType api = inputs.plan.api.type;
  const auto tokens_of = [api, tokenizer = inputs.tokenizer,
                          special = inputs.special_tokens()](std::uint64_t index) {
    return count_tokens(tokenizer, mock_text(api, index), special);
  };
  const ItemSource drawn = drawn_lengths(inputs.plan);
  const auto read = [drawn, tokens_of](std::uint32_t stage) {
    return numbered_items([&tokens_of, outputs = drawn.read(stage)](std::uint64_t index) {
      return Item{{tokens_of(index), outputs->next()->lengths.output}};
    });
  };
  constexpr std::int64_t max_digits = std::numeric_limits<std::uint64_t>::digits10 + 1;
  LengthBounds bounds;
  bounds.include({1, drawn.bounds->least.output});
  bounds.include({tokens_of(0) + max_digits, drawn.bounds->most.output});
  const auto make = [api](const Ticket& ticket) {
    return text_request(api, {mock_text(api, ticket.id.index), ticket.lengths.input});
  };
  return {{read, bounds, drawn.description}, {make}};
}

}  // namespace inferometer::workload
