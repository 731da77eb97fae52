#include "prompts/text/block_text.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "prompts/lengths.hpp"

namespace inferometer::workload {
namespace {

std::int64_t count_leading(const Tokenizer& tokenizer, SpecialTokens special) {
  const std::vector<TokenId> all = tokenizer.encode("a", special);
  const auto text = std::ranges::search(all, tokenizer.encode("a", SpecialTokens::omit));
  return text.empty() ? 0 : text.begin() - all.begin();
}

}  // namespace

BlockText::BlockText(const DataInputs& inputs, std::int64_t block_size)
    : tokenizer_{inputs.tokenizer},
      special_{inputs.special_tokens()},
      seed_{inputs.plan.seed},
      pool_{find_words(tokenizer_)},
      block_size_{block_size},
      special_tokens_{count_tokens(tokenizer_, "a", special_) - count_tokens(tokenizer_, "a")},
      leading_tokens_{count_leading(tokenizer_, special_)} {
  if (!samples_are_exact()) one_token_each_ = false;
}

CountedText BlockText::make(std::span<const std::uint64_t> ids, const Ticket& ticket) const {
  const std::int64_t tokens = ticket.lengths.input;
  CountedText made{compose(ids, ticket), tokens};
  if (one_token_each_) return made;
  made = cut_to(std::move(made.text), tokens, tokenizer_, special_);
  for (int round = 0; made.tokens < tokens && round < 100; ++round) {
    for (std::int64_t missing = tokens - made.tokens; missing > 0; --missing) made.text += " a";
    made = cut_to(std::move(made.text), tokens, tokenizer_, special_);
  }
  return made;
}

std::string BlockText::compose(std::span<const std::uint64_t> ids, const Ticket& ticket) const {
  const Rng stage = rng_for(seed_, "block", ticket.id.stage);
  // Ids are mostly consecutive, so this gives neighbours different first words for certain.
  const std::uint64_t shift = stage.fork("shift").next() >> 32U;
  std::int64_t left = std::max<std::int64_t>(ticket.lengths.input - special_tokens_, 1);
  std::int64_t room = block_size_ - leading_tokens_;
  std::string text;
  text.reserve(static_cast<std::size_t>(left) * sizeof(Word) / 2);
  for (const std::uint64_t id : ids) {
    const std::int64_t tokens = std::clamp<std::int64_t>(std::exchange(room, block_size_), 0, left);
    append_block(text, stage.fork(id), id + shift, tokens);
    left -= tokens;
  }
  Rng own = rng_for(seed_, "after blocks", ticket.number);
  const std::uint64_t first = own.next();
  append_block(text, own, first, left);
  return text;
}

void BlockText::append_block(std::string& text, Rng rng, std::uint64_t first, std::int64_t tokens) const {
  if (tokens == 0) return;
  const std::size_t start = text.size();
  text += start == 0 ? pool_.openers[first % pool_.openers.size()].bare()
                     : pool_.words[first % pool_.words.size()].spaced();
  std::size_t end = text.size();
  text.resize(end + static_cast<std::size_t>(tokens - 1) * sizeof(Word));
  for (std::int64_t i = 1; i < tokens; ++i) {
    const Word& word = pool_.words[rng.below(pool_.words.size())];
    std::memcpy(&text[end], &word, sizeof(Word));
    end += word.size;
  }
  text.resize(end);
  if (one_token_each_) return;
  const std::string block = cut_to(text.substr(start), tokens, tokenizer_, SpecialTokens::omit).text;
  text.replace(start, std::string::npos, block, 0, block.find_last_not_of(' ') + 1);
}

bool BlockText::samples_are_exact() const {
  if (!pool_.one_token_each) return false;
  for (std::uint64_t words = 1; words <= 4096; words *= 2) {
    const Ticket ticket{.number = words, .lengths = {special_tokens_ + static_cast<std::int64_t>(words)}};
    if (count_tokens(tokenizer_, compose(std::array{words}, ticket), special_) != ticket.lengths.input)
      return false;
  }
  return true;
}

CountedText cut_to(std::string text, std::int64_t tokens, const Tokenizer& tokenizer, SpecialTokens special) {
  const auto start = [&](std::size_t size) {
    while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80) --size;
    return std::string_view{text}.substr(0, size);
  };
  if (const std::int64_t whole = count_tokens(tokenizer, text, special); whole <= tokens)
    return {std::move(text), whole};
  std::size_t fits = 0;
  for (std::size_t too_long = text.size(); too_long - fits > 1;) {
    const std::size_t middle = fits + (too_long - fits) / 2;
    (count_tokens(tokenizer, start(middle), special) <= tokens ? fits : too_long) = middle;
  }
  text.resize(start(fits).size());
  const std::int64_t kept = count_tokens(tokenizer, text, special);
  return {std::move(text), kept};
}

}  // namespace inferometer::workload
