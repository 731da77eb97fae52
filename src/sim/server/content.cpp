#include "sim/server/content.hpp"

#include <algorithm>
#include <array>

#include "base/distribution.hpp"
#include "base/error.hpp"
#include "base/utf8.hpp"

namespace inferometer::sim {
namespace {

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::size_t pool_size = 64;

struct Shape {
  std::string_view prefix;
  std::size_t min_letters;
  bool drops_first_space;
};

// The most natural first. The later ones are for tiny vocabularies.
constexpr std::array shapes{Shape{" ", 4, false}, Shape{" ", 4, true}, Shape{" ", 1, false},
                            Shape{" ", 1, true}, Shape{"", 1, false}};

bool has_shape(std::string_view word, const Shape& shape) {
  return word.starts_with(shape.prefix) && word.size() >= shape.prefix.size() + shape.min_letters &&
         word.find_first_not_of(letters, shape.prefix.size()) == std::string_view::npos;
}

std::size_t count_as_reply(const Tokenizer& tokenizer, std::string_view text, const Shape& shape) {
  return tokenizer.count(text.substr(shape.drops_first_space ? 1 : 0), SpecialTokens::omit);
}

std::vector<Token> find_words(const Tokenizer& tokenizer, const Shape& shape) {
  std::vector<Token> words;
  std::size_t failures = 0;
  for (TokenId id = 0; id < tokenizer.vocabulary_size() && words.size() < pool_size && failures < 1000;
       ++id) {
    std::string word = tokenizer.token_bytes(id);
    if (!has_shape(word, shape) || tokenizer.is_special(id)) continue;
    if (count_as_reply(tokenizer, word, shape) == 1) {
      words.push_back({std::move(word), id});
    } else {
      ++failures;
    }
  }
  return words;
}

bool every_pair_is_two_tokens(const Tokenizer& tokenizer, const std::vector<Token>& words,
                              const Shape& shape) {
  return std::ranges::all_of(words, [&](const Token& first) {
    std::string text;
    for (const Token& second : words) text.append(first.text).append(second.text);
    return count_as_reply(tokenizer, text, shape) == 2 * words.size();
  });
}

Token find_non_ascii(const Tokenizer& tokenizer, const Token& neighbour, const Shape& shape) {
  for (const std::string word : {" café", " für", " à", " é", " в", " —", " €"}) {
    const std::string text = neighbour.text + word + neighbour.text;
    const auto ids = tokenizer.encode(text.substr(shape.drops_first_space ? 1 : 0), SpecialTokens::omit);
    if (ids.size() == 3) return {word, ids[1]};
  }
  return {" é", neighbour.id};
}

// For a token whose own bytes do not say, as the tokenizer changed the text or does not know the word.
std::size_t size_of_first_word(std::string_view text) {
  const auto kind = [](char c) {
    if (c >= '0' && c <= '9') return 'd';
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r') return 's';
    const auto byte = static_cast<unsigned char>(c);
    return byte >= 0x80 || letters.find(static_cast<char>(byte | 0x20U)) != std::string_view::npos ? 'l'
                                                                                                   : 'o';
  };
  const std::size_t start = text.size() > 1 && text.front() == ' ' ? 1 : 0;
  std::size_t end = start;
  while (end < text.size() && kind(text[end]) == kind(text[start])) ++end;
  return end;
}

std::size_t size_of_first_token(std::string_view text, std::string_view bytes) {
  if (bytes.starts_with(' ') && !text.starts_with(' ')) bytes.remove_prefix(1);
  return text.starts_with(bytes) ? bytes.size() : size_of_first_word(text);
}

}  // namespace

WordPool::WordPool(const Tokenizer& tokenizer) {
  for (const Shape& shape : shapes) {
    words_ = find_words(tokenizer, shape);
    drops_first_space_ = shape.drops_first_space;
    if (words_.empty() || !every_pair_is_two_tokens(tokenizer, words_, shape)) continue;
    non_ascii_ = find_non_ascii(tokenizer, words_.front(), shape);
    return;
  }
  throw Error{"the simulator cannot write replies of an exact length with this tokenizer",
              "it needs lower-case words that stay one token each when they are joined"};
}

std::vector<Token> split_into_tokens(const Tokenizer& tokenizer, std::string_view text) {
  std::vector<Token> tokens;
  std::size_t given = 0;
  std::size_t matched = 0;
  for (const TokenId id : tokenizer.encode(text, SpecialTokens::omit)) {
    matched += size_of_first_token(text.substr(matched), tokenizer.token_bytes(id));
    std::size_t end = matched;
    while (end > given && end < text.size() && is_utf8_continuation(text[end])) --end;
    tokens.push_back({std::string{text.substr(given, end - given)}, id});
    given = end;
  }
  if (!tokens.empty()) tokens.back().text += text.substr(given);
  return tokens;
}

bool may_occur_in_a_reply(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char c) { return c == ' ' || (c >= 'a' && c <= 'z'); });
}

// Five bands share the lengths below the limit, and the remaining 15% of replies reach it.
std::int64_t draw_length_up_to(std::int64_t limit, Rng rng) {
  constexpr std::array<std::uint64_t, 5> cumulative_percent{20, 50, 70, 75, 85};
  const std::int64_t band =
      std::ranges::upper_bound(cumulative_percent, rng.below(100)) - cumulative_percent.begin();
  if (band == 5) return limit;
  const auto start_of = [limit](std::int64_t index) {
    if (limit <= 120) return 1 + (limit - 1) * index / 5;
    return index < 4 ? 1 + 20 * index : limit - 20 * (5 - index);
  };
  const auto width = static_cast<std::uint64_t>(start_of(band + 1) - start_of(band));
  return start_of(band) + static_cast<std::int64_t>(rng.below(width));
}

std::int64_t draw_unlimited_length(Rng rng) { return sample({.min = 1, .mean = 40, .std_dev = 20}, rng); }

}  // namespace inferometer::sim
