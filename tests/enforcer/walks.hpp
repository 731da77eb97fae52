#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "inferometer/enforcer.hpp"

namespace inferometer {

// A vocabulary that keeps its tokens' bytes.
struct TestVocabulary {
  TestVocabulary(std::vector<std::string> all, TokenId end_token)
      : tokens{std::move(all)}, end{end_token}, index{tokens, {end}} {}

  std::vector<TokenId> allowed(const Matcher& matcher) const {
    std::vector<std::uint32_t> mask(index.mask_words());
    matcher.fill_mask(mask);
    std::vector<TokenId> ids;
    for (TokenId id = 0; id < tokens.size(); ++id) {
      if ((mask[id / 32] >> id % 32 & 1U) != 0) ids.push_back(id);
    }
    return ids;
  }

  std::vector<std::string> tokens;
  TokenId end;
  TokenIndex index;
};

// Each byte has its own value as its id, and 256 ends. The others cross boundaries and split characters.
inline const TestVocabulary& awkward_vocabulary() {
  static const TestVocabulary vocabulary = [] {
    std::vector<std::string> tokens;
    tokens.reserve(320);
    for (int byte = 0; byte < 256; ++byte) tokens.emplace_back(1, static_cast<char>(byte));
    tokens.insert(tokens.end(), {"",         "{\"",      "\":",          "\":\"",    "\",\"",    "\"}",
                                 "\"]",      "},{",      "],[",          "[]",       "{}",       "}}",
                                 "]]",       "\"\"",     ", ",           ": ",       "  ",       "\n  ",
                                 "a\"",      "\"a",      "\"a\":",       "ab",       "abc",      "abc",
                                 "abcabcab", " a",       "true",         "nul",      "null,",    "lse}",
                                 "10",       "00",       "-1",           "0.",       ".5",       "1,",
                                 "2]",       "e+",       "\\\"",         "\\\\",     "\\u",      "\\u00",
                                 "\\ud83d",  "\\ude00",  "\\n",          "é",        "éé",       "a\xC3",
                                 "\xA9\"",   "\xA9\xC3", "日本",         "\xE6\x97", "\xF0\x9F", "\x98\x80",
                                 "😀",       "\xE2\x80", "\xE2\x80\xA8", "\xED\xA0", "\xE0\x80", "\xF4\x90"});
    return TestVocabulary{std::move(tokens), 256};
  }();
  return vocabulary;
}

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error{rule};
}

// The mask must have exactly the tokens that `accept` takes.
inline void check_mask(const TestVocabulary& vocabulary, const Matcher& matcher) {
  std::vector<TokenId> accepted;
  for (TokenId id = 0; id < vocabulary.tokens.size(); ++id) {
    if (Matcher{matcher}.accept(id)) accepted.push_back(id);
  }
  require(accepted == vocabulary.allowed(matcher), "the mask and accept() disagree");
}

// Draws `steps` tokens evenly from the masks, then takes the shortest finish. Throws std::logic_error if the
// matcher breaks a promise on the way.
inline std::string walk(const TestVocabulary& vocabulary, Matcher matcher, std::size_t steps, Rng rng) {
  std::string text;
  for (; steps > 0; --steps) {
    if (rng.below(8) == 0) check_mask(vocabulary, matcher);
    const std::vector<TokenId> allowed = vocabulary.allowed(matcher);
    require(!allowed.empty(), "there is a dead end");
    const TokenId id = allowed[rng.below(allowed.size())];
    require(matcher.accept(id), "a token of the mask is refused");
    if (id == vocabulary.end) return text;
    text += vocabulary.tokens[id];
  }
  const std::size_t promised = text.size() + matcher.bytes_to_finish();
  const auto finish = matcher.shortest_finish();
  require(finish.has_value(), "there is no finish");
  for (const TokenId id : *finish) {
    require(matcher.accept(id), "a token of the finish is refused");
    text += vocabulary.tokens[id];
  }
  require(matcher.may_end() && text.size() <= promised, "the finish is not as promised");
  return text;
}

}  // namespace inferometer
