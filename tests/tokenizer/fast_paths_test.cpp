// Each fast path against the plain way to the same answer.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>

#include "inferometer/tokenizer.hpp"
#include "json/value.hpp"
#include "tokenizer/byte_level.hpp"
#include "tokenizer/merges.hpp"
#include "tokenizer/pattern.hpp"
#include "tokenizer/piece_cache.hpp"
#include "tokenizer/seams.hpp"
#include "tokenizer/unicode.hpp"
#include "tokenizer/vocabulary.hpp"

namespace inferometer::tokenizer {
namespace {

std::vector<std::size_t> match_ends(const Pattern& pattern, std::string_view text) {
  std::vector<Match> matches;
  const bool claims_all = pattern.find_all(text, matches);
  std::vector<std::size_t> ends;
  std::size_t covered = 0;
  for (const Match& match : matches) {
    ends.insert(ends.end(), {match.start, match.end});
    covered += match.end - match.start;
  }
  RC_ASSERT(!claims_all || covered == text.size());
  return ends;
}

// Each known pattern, and the same in a form that is not known.
const std::vector<std::pair<Pattern, Pattern>>& scanned_and_plain() {
  static const auto pairs = [] {
    std::vector<std::pair<Pattern, Pattern>> made;
    for (const KnownPattern& known : known_patterns())
      made.emplace_back(Pattern::regex(known.source), Pattern::regex(fmt::format("(?:{})", known.source)));
    return made;
  }();
  return pairs;
}

// A text draws on few of the parts, so that each meets each, and some come in runs longer than a window.
std::string text_from(const std::vector<std::string>& parts, std::mt19937_64& random) {
  std::vector<std::string_view> few(2 + random() % 9);
  for (std::string_view& part : few) part = parts[random() % parts.size()];
  std::string text;
  for (const std::size_t size = random() % 200; text.size() < size;) {
    const std::string_view part = few[random() % few.size()];
    for (std::size_t times = random() % 50 == 0 ? random() % 70 : 1; times > 0; --times) text += part;
  }
  return text;
}

RC_GTEST_PROP(Scanners, CutWherePcre2Does, (std::uint64_t seed)) {
  std::vector<std::string> parts{"é",  "É",  "ǅ",   "中",  "ʰ",   "\u0301", "\u093E", "\u00A0", "\u0085",
                                 "٣",  "½",  "—",   "😀",  "ſ",   "\u200B", "\u180E", "\u3000", "\U0001E4D0",
                                 "'s", "'T", "'LL", "'lL", "'re", "'ve",    "'m",     "'d",     "\r\n"};
  for (const char common : std::string_view{"      \n\n\n\r\t\t'''//..aaslBBS111\x01"})
    parts.emplace_back(1, common);
  std::mt19937_64 random{seed};
  for (int i = 0; i < 8; ++i) parts.emplace_back(1, static_cast<char>(random() % 128));
  for (int round = 0; round < 30; ++round) {
    const std::string text = text_from(parts, random);
    for (const auto& [scanned, plain] : scanned_and_plain()) {
      if (match_ends(scanned, text) != match_ends(plain, text)) RC_FAIL(text);
    }
  }
}

TEST(Scanners, TakeOrdinaryTextWithoutTheRegexEngine) {
  std::string text;
  for (int i = 0; i < 300; ++i) text += "It's a test:\n    f(\"done\");  // Yes.\n";
  for (const KnownPattern& known : known_patterns()) {
    std::vector<Match> matches;
    EXPECT_EQ(known.scanner(text, 0, matches), text.size()) << known.source;
  }
}

// NFKC skips nothing, and treats these parts as NFC does.
RC_GTEST_PROP(Nfc, SkipsOnlyWhatItWouldNotChange, (std::uint64_t seed)) {
  const std::vector<std::string> parts{"a",      "e",      " ",      "=",      "é",      "\u1E69", "\u0301",
                                       "\u0323", "\u0338", "\u212B", "\u0958", "\u09C7", "\u09BE", "\u1100",
                                       "\u1161", "\u11A8", "가",     "\uF900", "中",     "\u0F73"};
  std::mt19937_64 random{seed};
  const std::string text = text_from(parts, random);
  const auto normalized = [](std::string_view from, unicode::Form form) {
    std::string out;
    unicode::append_normalized(out, from, form);
    return out;
  };
  RC_ASSERT(normalized(text, unicode::Form::nfc) == normalized(text, unicode::Form::nfkc));
}

RC_GTEST_PROP(Merges, GoByRankAndThenFromTheLeft, (std::uint64_t seed)) {
  std::mt19937_64 random{seed};
  const auto below = [&](std::size_t limit) { return static_cast<std::uint32_t>(random() % limit); };
  Merges merges;
  std::map<std::pair<TokenId, TokenId>, Merges::Merge> table;
  for (TokenId result = 3; result < 60; ++result) {
    const std::pair pair{below(std::min(result, 12U)), below(std::min(result, 12U))};
    table[pair] = {Merges::rank_limit - 1 - below(40), result};
    merges.add(pair.first, pair.second, table[pair]);
  }
  Batch batch;
  for (std::size_t i = 0; i < 20; ++i) {
    // Short words are searched 16 places at a time, and those of over 126 use a heap.
    const std::size_t size = i < 6 ? 16 * (1 + below(8)) + below(4) - 2 : below(20);
    batch.pieces.push_back({.start = batch.ids.size(), .count = size});
    for (std::size_t n = 0; n < size; ++n) batch.ids.push_back(below(3));
  }
  Batch merged = batch;
  merges.apply(merged);
  for (std::size_t i = 0; i < batch.pieces.size(); ++i) {
    const std::span<const TokenId> ids = batch.ids_of(batch.pieces[i]);
    std::vector<TokenId> wanted{ids.begin(), ids.end()};
    const auto merge_at = [&](std::size_t at) { return table[{wanted[at], wanted[at + 1]}]; };
    while (wanted.size() > 1) {
      std::size_t best = 0;
      for (std::size_t at = 1; at + 1 < wanted.size(); ++at)
        best = merge_at(at).rank < merge_at(best).rank ? at : best;
      if (merge_at(best).rank == Merges::rank_limit) break;
      wanted[best] = merge_at(best).result;
      wanted.erase(wanted.begin() + static_cast<std::ptrdiff_t>(best) + 1);
    }
    RC_ASSERT(std::ranges::equal(merged.ids_of(merged.pieces[i]), wanted));
  }
}

std::string spelling_of(std::string_view bytes) {
  std::string spelling;
  append_spelling(spelling, bytes);
  return spelling;
}

// Joins neighbours in `text` at random, so that tokens start and end anywhere within characters.
json::Value bpe_learned_from(std::string_view text, std::mt19937_64& random) {
  json::Value vocab;
  json::Value merges = json::list();
  const auto add = [&](const std::string& token) {
    if (!vocab.find(token)) vocab.put(token, json::integer(std::ssize(vocab.children)));
  };
  for (int byte = 0; byte < 256; ++byte) add(spelling_of(std::string(1, static_cast<char>(byte))));
  std::vector<std::string> tokens;
  for (const char byte : text) tokens.push_back(spelling_of({&byte, 1}));
  for (std::size_t left = random() % 100; left > 0 && tokens.size() > 1; --left) {
    const auto at = tokens.begin() + static_cast<std::ptrdiff_t>(random() % (tokens.size() - 1));
    // With "ignore_merges", a token needs no merge.
    if (random() % 10 > 0) merges.add(json::list({json::text(at[0]), json::text(at[1])}));
    add(at[0] += at[1]);
    tokens.erase(at + 1);
  }
  return json::object(
      {{"vocab", vocab}, {"merges", merges}, {"ignore_merges", json::boolean(random() % 2 == 0)}});
}

// Text that is spelled beforehand is neither read by the byte nor cut at seams.
RC_GTEST_PROP(ByteLevelBpe, GivesTheIdsOfTheSpelledText, (std::uint64_t seed)) {
  std::mt19937_64 random{seed};
  const std::string text = text_from({"中", "丰", "文", "字", "ก", "가", "。", "é", "😀", "a", " "}, random);
  const std::string model = bpe_learned_from(text, random).json();
  const Tokenizer plain = Tokenizer::from_json(fmt::format(R"({{"model": {}}})", model));
  const Tokenizer fast = Tokenizer::from_json(
      fmt::format(R"({{"model": {0}, "pre_tokenizer": {1}, "decoder": {1}}})", model,
                  R"({"type": "ByteLevel", "use_regex": false, "add_prefix_space": false})"));
  std::vector<std::string> characters;
  each_character(text, [&](char32_t, std::string_view bytes) { characters.emplace_back(bytes); });
  for (std::size_t first = 0; first < characters.size(); ++first) {
    std::string part;
    for (std::size_t at = first, end = first + (first == 0 ? text.size() : random() % 6); at <= end; ++at)
      part += characters[at % characters.size()];
    const std::vector<TokenId> ids = fast.encode(part, SpecialTokens::omit);
    RC_ASSERT(ids == plain.encode(spelling_of(part), SpecialTokens::omit));
    std::string bytes;
    for (const TokenId id : ids) bytes += fast.token_bytes(id);
    RC_ASSERT(bytes == part);
  }
}

TEST(Seams, LieWhereNoTokenReachesAcross) {
  Vocabulary vocabulary;
  vocabulary.add(spelling_of("中文"), 0);
  vocabulary.add(spelling_of(std::string_view{"字中"}.substr(2, 2)), 1);
  std::vector<Match> parts;
  Seams{vocabulary}.cut("a中文字中文", std::array{Match{0, 1}, Match{1, 16}}, parts);
  ASSERT_EQ(parts.size(), 3);
  EXPECT_EQ(parts[1].end, 7);
  EXPECT_EQ(parts[2].end, 16);
}

RC_GTEST_PROP(Vocabulary, FindsManyAsAMapFindsEach, (std::uint64_t seed)) {
  std::mt19937_64 random{seed};
  Vocabulary vocabulary;
  std::map<std::string, std::optional<TokenId>> table;
  std::vector<std::string> texts(1 + random() % 300);
  for (TokenId id = 0; id < texts.size(); ++id) {
    texts[id] = std::string(random() % 20, 'a').insert(0, random() % 3, '\0').append(random() % 3, 'b');
    if (id % 2 == 0) vocabulary.add(texts[id], table[texts[id]].emplace(id));
  }
  const auto ids = vocabulary.find_all(std::vector<std::string_view>{texts.begin(), texts.end()});
  RC_ASSERT(std::ranges::equal(ids, texts, {}, {}, [&](const std::string& text) { return table[text]; }));
}

TEST(PieceCache, NeverConfusesPiecesAsItGrowsAndEmpties) {
  TokenId n = 0;
  int misses = 0;
  PieceCache cache{[&](Batch& batch) {
    misses += static_cast<int>(batch.pieces.size());
    batch.ids.assign(n % 5, n);
    batch.pieces.front().count = n % 5;
  }};
  const auto ask_twice = [&] {
    const std::string piece = n % 8 == 0 ? fmt::format("12345678{}12345678", n) : std::to_string(n);
    const std::string text = piece + std::string(16, '\0') + piece;
    std::vector<TokenId> ids;
    cache.append_ids(text, std::array{Match{0, piece.size()}, Match{piece.size() + 16, text.size()}}, ids);
    return ids;
  };
  for (; n < 150'000; ++n) ASSERT_EQ(ask_twice(), std::vector<TokenId>(2 * std::size_t{n % 5}, n));
  EXPECT_EQ(misses, 150'000);
  n = 1;
  ask_twice();
  EXPECT_EQ(misses, 150'001);
}

}  // namespace
}  // namespace inferometer::tokenizer
