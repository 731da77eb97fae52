#include "prompts/text/random_text.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/utf8.hpp"
#include "prompts/lengths.hpp"

namespace inferometer::workload {

RandomText::RandomText(Tokenizer tokenizer, SpecialTokens special, Seed seed,
                       std::shared_ptr<const WordPool> pool)
    : tokenizer_{std::move(tokenizer)},
      special_{special},
      rng_{rng_for(seed, "prompt", 0)},
      pool_{pool ? std::move(pool) : std::make_shared<const WordPool>(find_words(tokenizer_))},
      opener_order_(pool_->openers.size()),
      one_token_each_{pool_->one_token_each},
      shortest_{std::max<std::int64_t>(1, count(pool_->openers.front().bare()))} {
  Rng shuffle = rng_for(seed, "openers", 0);
  std::iota(opener_order_.begin(), opener_order_.end(), std::uint16_t{0});
  for (std::size_t i = opener_order_.size(); i > 1; --i) {
    std::swap(opener_order_[i - 1], opener_order_[shuffle.below(i)]);
  }
  if (one_token_each_ && samples_are_exact()) return;
  one_token_each_ = false;
  log::debug("words are not one token each for this tokenizer, so each prompt is encoded and adjusted");
  if (!samples_are_exact()) {
    throw Error{"cannot make prompts of an exact length with this tokenizer",
                "it must be able to encode words of ASCII letters; check that it is the model's"};
  }
}

CountedText RandomText::make(std::uint64_t number, std::int64_t tokens) const {
  std::string text = compose(number, tokens - shortest_ + 1);
  if (one_token_each_) return {std::move(text), tokens};
  return fit(std::move(text), number, tokens);
}

CountedText RandomText::make_words(std::uint64_t number, std::int64_t words) const {
  CountedText text{compose(number, words)};
  text.tokens = count(text.text);
  return text;
}

CountedText RandomText::extend(const CountedText& start, std::uint64_t number, std::int64_t more) const {
  if (more == 0) return start;
  const std::int64_t tokens = start.tokens + more;
  if (one_token_each_) return {start.text + ' ' + compose(number, more), tokens};
  // A token that spans words may swallow the start's last one, and then other words are tried.
  constexpr int max_attempts = 16;
  for (int attempt = 1;; ++attempt) {
    CountedText text = adjust(start.text + ' ' + compose(number, more), start.text.size(), number, tokens);
    if (attempt == max_attempts || (text.tokens == tokens && starts_with_tokens_of(text.text, start.text)))
      return text;
    number = rng_.fork(number).next();
  }
}

CountedText RandomText::fit(std::string text, std::uint64_t number, std::int64_t tokens) const {
  return adjust(std::move(text), 0, number, tokens);
}

bool RandomText::starts_with_tokens_of(std::string_view text, std::string_view start) const {
  const std::vector<TokenId> ids = tokenizer_.encode(start, SpecialTokens::omit);
  const std::vector<TokenId> all = tokenizer_.encode(text, SpecialTokens::omit);
  return std::ranges::mismatch(ids, all).in1 == ids.end();
}

// The first words are the digits of `number`, lowest first, each shifted by a draw that depends only on the
// digits before it. So two numbers part at their first unequal digit, yet every word looks random.
std::string RandomText::compose(std::uint64_t number, std::int64_t words) const {
  const std::uint64_t first = number % pool_->openers.size();
  number /= pool_->openers.size();
  Rng rng = rng_.fork(first);

  std::string text(static_cast<std::size_t>(words) * sizeof(Word), '\0');
  char* end = text.data() + pool_->openers[opener_order_[first]].bare().copy(text.data(), sizeof(Word));
  const std::span<const Word> all{pool_->words};
  const std::uint64_t base = all.size();
  for (std::int64_t i = 1; i < words; ++i) {
    std::uint64_t choice = rng.below(base);
    if (number > 0) {
      const std::uint64_t digit = number % base;
      number /= base;
      choice = (choice + digit) % base;
      if (digit > 0) rng = rng.fork(digit);
    }
    const Word& word = all[choice];
    std::memcpy(end, &word, sizeof(Word));
    end += word.size;
  }
  text.resize(static_cast<std::size_t>(end - text.data()));
  return text;
}

// Adds words or cuts letters after the first `kept` bytes until the count is right. If that never happens,
// the count returned is still the text's own.
CountedText RandomText::adjust(std::string text, std::size_t kept, std::uint64_t number,
                               std::int64_t tokens) const {
  constexpr int max_rounds = 200;
  Rng rng = rng_.fork("adjust").fork(number);
  std::int64_t counted = count(text);
  for (int round = 0; counted != tokens && round < max_rounds; ++round) {
    if (counted > tokens) {
      const auto keep = text.size() * static_cast<std::size_t>(tokens) / static_cast<std::size_t>(counted);
      text.resize(std::max(keep, kept + 1));
      // A new last letter gets away from an ending that no cut makes exact, or that is part of a character.
      const auto last = static_cast<unsigned char>(text.back());
      while (is_utf8_continuation(text.back())) text.pop_back();
      if (last <= ' ' || last >= 0x80 || round > 8) text.back() = static_cast<char>('a' + rng.below(26));
    } else {
      for (; counted < tokens; ++counted) text += pool_->words[rng.below(pool_->words.size())].spaced();
    }
    counted = count(text);
  }
  return {std::move(text), counted};
}

std::int64_t RandomText::count(std::string_view text) const {
  return count_tokens(tokenizer_, text, special_);
}

bool RandomText::samples_are_exact() const {
  for (std::int64_t extra = 0; extra <= 4096; extra += 1 + extra / 2) {
    const std::int64_t tokens = shortest_ + extra;
    if (count(make(static_cast<std::uint64_t>(extra), tokens).text) != tokens) return false;
  }
  return true;
}

}  // namespace inferometer::workload
