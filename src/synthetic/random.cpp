
#include "base/error.hpp"
#include "prompts/media/media.hpp"
#include "prompts/text/block_text.hpp"
#include "synthetic/lengths.hpp"
#include "traces/trace.hpp"

namespace inferometer::workload {
namespace {

class RandomPrompts {
 public:
  explicit RandomPrompts(const DataInputs& inputs)
      : api_{inputs.plan.api.type},
        tokenizer_{inputs.tokenizer},
        special_{inputs.special_tokens()},
        text_{inputs.random_text(inputs.plan.seed)},
        media_{inputs.plan},
        traces_images_{sends_traced_images(inputs)} {
    if (const auto size = inputs.trace ? inputs.trace->block_size() : std::nullopt)
      blocks_.emplace(inputs, *size);
  }

  Request make(const Ticket& ticket) const {
    const auto* content = dynamic_cast<const TraceContent*>(ticket.payload.get());
    Request request = text_request(api_, make_text(ticket, content));
    const std::int64_t images = content ? content->images : 0;
    media_.add(ticket, request, traces_images_ ? std::optional{images} : std::nullopt);
    return request;
  }

  std::int64_t shortest() const { return text_.shortest(); }

 private:
  CountedText make_text(const Ticket& ticket, const TraceContent* content) const {
    if (content && !content->text.empty())
      return cut_to(content->text, ticket.lengths.input, tokenizer_, special_);
    if (content && blocks_ && !content->hash_ids.empty()) return blocks_->make(content->hash_ids, ticket);
    return text_.make(ticket.number, ticket.lengths.input);
  }

  ApiType api_;
  Tokenizer tokenizer_;
  SpecialTokens special_;
  RandomText text_;
  std::optional<BlockText> blocks_;
  RequestMedia media_;
  bool traces_images_;
};

}  // namespace

DataSource make_random_data(const DataInputs& inputs) {
  const auto prompts = std::make_shared<const RandomPrompts>(inputs);
  // Then prompts share what the trace says they share.
  const bool traces_content = inputs.trace && (inputs.trace->block_size() || inputs.trace->has_text());
  if (inputs.plan.fleet && sends_traced_images(inputs))
    throw Error{"cannot predict the trace's images",
                "a profile knows only of tokens; without --chat, they are left out"};
  const bool needs_text = inputs.trace && inputs.trace->has_text();
  const auto pieces = [size =
                           inputs.trace ? inputs.trace->block_size() : std::nullopt](const Ticket& ticket) {
    const auto* content = dynamic_cast<const TraceContent*>(ticket.payload.get());
    if (!size || !content || content->hash_ids.empty()) return own_pieces(ticket);
    Pieces blocks{{ticket.id.stage}};
    for (const std::uint64_t id : content->hash_ids) blocks.push_back({id, *size});
    return blocks;
  };
  return {inputs.trace ? traced_lengths(inputs, prompts->shortest()) : drawn_lengths(inputs.plan),
          {.make = std::bind_front(&RandomPrompts::make, prompts),
           .shortest = prompts->shortest(),
           .start_differently = !traces_content,
           .pieces = needs_text ? nullptr : std::function{pieces}}};
}

}  // namespace inferometer::workload
