#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "inferometer/tokenizer.hpp"
#include "model/plan.hpp"
#include "prompts/lengths.hpp"
#include "prompts/outline.hpp"
#include "prompts/text/random_text.hpp"
#include "prompts/ticket.hpp"

// A data type has two halves: items, which are cheap and come in order, and their prompts, which are not.
namespace inferometer::workload {

class Trace;

struct Item {
  Lengths lengths;
  std::uint64_t line = 0;  // In the source's file; 0 without one.
  std::shared_ptr<const Payload> payload;
  SkippedRows skipped_rows;
  std::optional<std::uint64_t> row;  // Of a dataset, from 0.
  Pass pass;
  bool is_left_out = false;  // A row with a time of its own that cannot be sent, and whose time goes unused.
  std::size_t bytes = 0;     // Roughly what its payload holds.
};

// Only a trace's items end. Throws Error at a bad row.
using ItemReader = Stream<Item>;

// Without an end: `make(0)`, `make(1)` and so on.
std::unique_ptr<ItemReader> numbered_items(auto make) {
  return stream_of(
      [make = std::move(make), index = std::uint64_t{0}]() mutable { return std::optional{make(index++)}; });
}

struct ItemSource {
  // The same items at every call. Several readers may be open at once, and none may outlive this.
  std::function<std::unique_ptr<ItemReader>(std::uint32_t stage)> read;
  // Absent for rows that stream from a file. Those are one endless sequence, whatever the `stage`: each
  // stage goes on where the last stopped, and only the first rows are checked against the context length.
  std::optional<LengthBounds> bounds;
  std::string description;  // Follows the name of the prompts, as in "of 512 tokens, 128 out".
  std::string file;
  std::function<std::unique_ptr<ItemReader>()>
      read_for_warmup;  // Empty: the warm-up reads the first stage's.
};

struct PromptSource {
  // Fills in the prompt or messages, `prompt_tokens`, and any media or fields. It depends on the ticket's
  // number, index, lengths and payload, never on its phase. Any number of threads may call it at once.
  std::function<Request(const Ticket&)> make;
  // The fewest tokens that a prompt can be made in. Absent if prompts come as they are, and cannot be cut.
  std::optional<std::int64_t> shortest;
  bool start_at_random = false;    // Their first words are made up, so a salt can take the place of those.
  bool start_differently = false;  // Every prompt differs from the others in its first tokens.
  // For a prediction, in place of `make`. Empty if only the text shows what prompts share.
  std::function<Pieces(const Ticket&)> pieces;
};

struct DataSource {
  ItemSource items;
  PromptSource prompts;
};

struct DataInputs {
  const Plan& plan;  // In a mix, with one workload's data and a seed of its own. It outlives the source.
  const Tokenizer& tokenizer;
  std::shared_ptr<const Trace>
      trace;  // `data.trace`, or the replayed trace if it is the dataset too; or null.
  // What a salt and a chat template take out of a prompt that is made to a length.
  std::int64_t wrapper_tokens = 0;
  // Where the parts of a mix keep the tokenizer's words, once the first has needed them.
  std::shared_ptr<const WordPool>* words = nullptr;
  std::int64_t template_tokens = 0;  // What a chat template adds to one user message. 0 if not known.

  // A chat's special tokens come from the server's template.
  SpecialTokens special_tokens() const {
    return takes_messages(plan.api.type) ? SpecialTokens::omit : SpecialTokens::include;
  }

  RandomText random_text(Seed seed) const {
    if (words != nullptr && !*words) *words = std::make_shared<const WordPool>(find_words(tokenizer));
    return {tokenizer, special_tokens(), seed, words != nullptr ? *words : nullptr};
  }
};

// For a file that was checked before the run and now ends early.
[[noreturn]] void fail_as_changed(std::string file);

// `text` as a completion's prompt, or as one user message.
Request text_request(ApiType api, CountedText text);

}  // namespace inferometer::workload
