#include <fmt/core.h>

#include <limits>
#include <utility>

#include "synthetic/lengths.hpp"

namespace inferometer::workload {
namespace {

// inference-perf's texts, which count from 1 in each stage.
std::string mock_text(ApiType api, std::uint64_t index) {
  return fmt::format("{} {}", takes_messages(api) ? "mock prompt" : "1 2 3", index + 1);
}

class MockItems final : public ItemSource {
 public:
  explicit MockItems(const DataInputs& inputs)
      : outputs_{drawn_lengths(inputs.plan)},
        tokenizer_{inputs.tokenizer},
        special_{inputs.special_tokens()},
        api_{inputs.plan.api.type} {}

  std::unique_ptr<ItemReader> read(std::uint32_t stage) const override {
    return stream_of([this, outputs = outputs_->read(stage), index = std::uint64_t{0}]() mutable {
      return std::optional{Item{{prompt_tokens(index++), outputs->next()->lengths.output}}};
    });
  }

  std::optional<LengthBounds> bounds() const override {
    const LengthBounds drawn = outputs_->bounds().value();
    constexpr std::int64_t max_digits = std::numeric_limits<std::uint64_t>::digits10 + 1;
    LengthBounds bounds;
    bounds.include({1, drawn.least.output});
    bounds.include({prompt_tokens(0) + max_digits, drawn.most.output});
    return bounds;
  }

  std::string describe() const override { return outputs_->describe(); }

 private:
  std::int64_t prompt_tokens(std::uint64_t index) const {
    return count_tokens(tokenizer_, mock_text(api_, index), special_);
  }

  std::unique_ptr<const ItemSource> outputs_;
  Tokenizer tokenizer_;
  SpecialTokens special_;
  ApiType api_;
};

class MockPrompts final : public PromptSource {
 public:
  explicit MockPrompts(ApiType api) : api_{api} {}

  Request make(const Ticket& ticket) const override {
    return text_request(api_, {mock_text(api_, ticket.id.index), ticket.lengths.input});
  }

  std::optional<std::int64_t> shortest() const override { return std::nullopt; }

 private:
  ApiType api_;
};

}  // namespace

DataSource make_mock_data(const DataInputs& inputs) {
  const bool has_lengths = inputs.plan.data.input_length || inputs.plan.load.stages.front().input_length;
  if (has_lengths || inputs.trace) return make_random_data(inputs);
  return {std::make_unique<MockItems>(inputs), std::make_unique<MockPrompts>(inputs.plan.api.type)};
}

}  // namespace inferometer::workload
