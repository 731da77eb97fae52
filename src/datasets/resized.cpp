#include "datasets/resized.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "prompts/length_draws.hpp"

namespace inferometer::workload {
namespace {

std::string repeated_to(const std::string& text, std::int64_t tokens, const Tokenizer& tokenizer) {
  const std::vector<TokenId> once = tokenizer.encode(text, SpecialTokens::omit);
  if (once.empty()) return text;
  std::vector<TokenId> ids(static_cast<std::size_t>(tokens));
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = once[i % once.size()];
  return tokenizer.decode(ids, SpecialTokens::include);
}

}  // namespace

DataSource resized(DataSource source, const DataInputs& inputs) {
  const Plan& plan = inputs.plan;
  const Distribution& input = plan.data.input_length.value();
  const Distribution& output = plan.data.output_length.value();
  source.items.description = fmt::format("from {}, resized to {} tokens, {} out", source.items.file,
                                         describe_range(input), describe_range(output));
  source.items.read = [&plan, &input, &output, read = source.items.read](std::uint32_t stage) {
    return stream_of([rows = read(stage), draw = draw_lengths(plan, 0, input, output)] {
      std::optional<Item> item = rows->next();
      if (item) item->lengths = draw();
      return item;
    });
  };
  const RandomText words = inputs.random_text(plan.seed);
  source.prompts.shortest = words.shortest();
  source.prompts.make = [words, tokenizer = inputs.tokenizer,
                         make = source.prompts.make](const Ticket& ticket) {
    Request request = make(ticket);
    if (request.messages.size() > 1 || !request.media.empty() || !request.prompt_ids.empty())
      throw Error{"data.resize takes rows of one text",
                  "choose it with data.columns.prompt or data.transform"};
    std::string& text = request.messages.empty() ? request.prompt : request.messages.front().content;
    CountedText fitted =
        words.fit(repeated_to(text, ticket.lengths.input, tokenizer), ticket.number, ticket.lengths.input);
    text = std::move(fitted.text);
    request.prompt_tokens = fitted.tokens;
    request.sharing.system_bytes = 0;
    return request;
  };
  return source;
}

}  // namespace inferometer::workload
