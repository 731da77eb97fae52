#include "prompts/text/word_pool.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <string>

namespace inferometer::workload {
namespace {

// Vocabularies list common words first. More would slow the start and gain nothing.
constexpr std::size_t max_words = 16'384;
constexpr std::size_t max_openers_tried = 8'192;
// With fewer, telling requests apart would take many words.
constexpr std::size_t min_words = 16;

struct Candidate {
  Word word;
  TokenId id;
};

struct Vocabulary {
  std::vector<Candidate> candidates;
  bool joins_words = false;  // Some token runs on from one word into the next.
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Word make_word(std::string_view spaced) {
  Word word;
  word.size = static_cast<std::uint8_t>(spaced.copy(word.bytes.data(), word.bytes.size()));
  return word;
}

Vocabulary read_vocabulary(const Tokenizer& tokenizer) {
  Vocabulary vocabulary;
  const std::size_t size = tokenizer.vocabulary_size();
  for (TokenId id = 0; id < size; ++id) {
    const std::string bytes = tokenizer.token_bytes(id);
    if (!std::ranges::all_of(bytes, [](char c) { return c == ' ' || is_letter(c); })) continue;
    const std::size_t start = bytes.find_first_not_of(' ');
    if (start == std::string::npos || tokenizer.is_special(id)) continue;
    if (bytes.find(' ', start) != std::string::npos) {
      vocabulary.joins_words = true;
    } else if (start == 1 && bytes.size() <= Word{}.bytes.size() &&
               vocabulary.candidates.size() < max_words) {
      vocabulary.candidates.push_back({make_word(bytes), id});
    }
  }
  return vocabulary;
}

// Keeps the candidates that encode to themselves after another word. Nearly all do, so many are tried at
// once.
void keep_single_tokens(std::span<const Candidate> candidates, const Tokenizer& tokenizer,
                        std::vector<Word>& kept) {
  std::string text = "a";
  for (const Candidate& candidate : candidates) text += candidate.word.spaced();
  const std::vector<TokenId> ids = tokenizer.encode(text, SpecialTokens::omit);
  const std::size_t lead = std::min(tokenizer.count("a", SpecialTokens::omit), ids.size());
  if (std::ranges::equal(std::span{ids}.subspan(lead), candidates, {}, {}, &Candidate::id)) {
    for (const Candidate& candidate : candidates) kept.push_back(candidate.word);
  } else if (candidates.size() > 1) {
    keep_single_tokens(candidates.first(candidates.size() / 2), tokenizer, kept);
    keep_single_tokens(candidates.subspan(candidates.size() / 2), tokenizer, kept);
  }
}

// The words that are shortest both at a text's start and after a line break, where chat templates put them.
std::vector<Word> find_openers(std::span<const Word> words, const Tokenizer& tokenizer) {
  std::vector<Word> openers;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  std::string text;
  for (const Word& word : words.first(std::min(words.size(), max_openers_tried))) {
    text.assign(word.bare()).append("\n").append(word.bare());
    const std::size_t tokens = tokenizer.count(text, SpecialTokens::omit);
    if (tokens < fewest) openers.clear();
    fewest = std::min(fewest, tokens);
    if (tokens == fewest) openers.push_back(word);
  }
  std::erase_if(openers,
                [&](const Word& word) { return tokenizer.count(word.bare(), SpecialTokens::omit) != 1; });
  return openers;
}

WordPool single_letters() {
  WordPool pool;
  for (char letter = 'a'; letter <= 'z'; ++letter) pool.words.push_back(make_word(std::string{' ', letter}));
  pool.openers = pool.words;
  return pool;
}

}  // namespace

WordPool find_words(const Tokenizer& tokenizer) {
  constexpr std::size_t batch = 64;
  const Vocabulary vocabulary = read_vocabulary(tokenizer);
  WordPool pool;
  for (std::span rest{vocabulary.candidates}; !rest.empty();) {
    const std::size_t count = std::min(batch, rest.size());
    keep_single_tokens(rest.first(count), tokenizer, pool.words);
    rest = rest.subspan(count);
  }
  if (pool.words.size() < min_words) return single_letters();
  pool.openers = find_openers(pool.words, tokenizer);
  pool.one_token_each = pool.openers.size() >= min_words && !vocabulary.joins_words;
  if (pool.openers.size() < min_words) pool.openers = pool.words;
  return pool;
}

}  // namespace inferometer::workload
