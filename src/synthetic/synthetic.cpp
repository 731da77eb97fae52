#include <utility>

#include "base/error.hpp"
#include "prompts/media/media.hpp"
#include "prompts/text/corpus.hpp"
#include "synthetic/lengths.hpp"

namespace inferometer::workload {
namespace {

// Slices of a small corpus often start alike, so a few words that spell the request's number come first.
constexpr std::int64_t opening_words = 4;

class SyntheticPrompts {
 public:
  SyntheticPrompts(const DataInputs& inputs, const std::string& path)
      : api_{inputs.plan.api.type},
        seed_{inputs.plan.seed},
        corpus_{read_corpus(path), inputs.tokenizer, path},
        words_{inputs.random_text(seed_)},
        media_{inputs.plan} {}

  Request make(const Ticket& ticket) const {
    Request request = text_request(api_, make_text(ticket.number, ticket.lengths.input));
    media_.add(ticket, request);
    return request;
  }

  std::int64_t shortest() const { return words_.shortest(); }

 private:
  CountedText make_text(std::uint64_t number, std::int64_t tokens) const {
    CountedText opening = words_.make_words(number, opening_words);
    if (opening.tokens >= tokens) return words_.make(number, tokens);
    const Rng rng = rng_for(seed_, "corpus offset", number);
    return words_.fit(corpus_.slice_after(std::move(opening.text), tokens - opening.tokens, rng), number,
                      tokens);
  }

  ApiType api_;
  Seed seed_;
  Corpus corpus_;
  RandomText words_;
  RequestMedia media_;
};

}  // namespace

DataSource make_synthetic_data(const DataInputs& inputs) {
  const DataPlan& data = inputs.plan.data;
  for (const StagePlan& stage : inputs.plan.load.stages) {
    if ((stage.input_length || data.input_length) && (stage.output_length || data.output_length)) continue;
    throw Error{"synthetic data needs data.input_distribution and data.output_distribution",
                "give both, or --input-len and --output-len"};
  }
  const auto prompts = std::make_shared<const SyntheticPrompts>(inputs, data.generated.corpus_path);
  return {drawn_lengths(inputs.plan),
          {.make = std::bind_front(&SyntheticPrompts::make, prompts),
           .shortest = prompts->shortest(),
           .start_differently = true,
           .pieces = own_pieces}};
}

}  // namespace inferometer::workload
