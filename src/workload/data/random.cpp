#include <utility>

#include "workload/data/lengths.hpp"

namespace inferometer::workload {
namespace {

class RandomPrompts final : public PromptSource {
 public:
  explicit RandomPrompts(const DataInputs& inputs)
      : api_{inputs.plan.api.type}, text_{inputs.tokenizer, inputs.special_tokens(), inputs.plan.seed} {}

  Request make(const Ticket& ticket) const override {
    return text_request(api_, text_.make(ticket.number, ticket.lengths.input));
  }

  std::optional<std::int64_t> shortest() const override { return text_.shortest(); }

 private:
  ApiType api_;
  RandomText text_;
};

}  // namespace

DataSource make_random_data(const DataInputs& inputs) {
  auto prompts = std::make_unique<RandomPrompts>(inputs);
  auto items = inputs.trace ? traced_lengths(inputs.trace, *prompts->shortest() + inputs.dressing_tokens)
                            : drawn_lengths(inputs.plan);
  return {std::move(items), std::move(prompts)};
}

}  // namespace inferometer::workload
