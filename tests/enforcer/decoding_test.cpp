#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "enforcer/byte_machine.hpp"
#include "enforcer/grammar.hpp"
#include "enforcer/saved.hpp"
#include "enforcer/walks.hpp"
#include "inferometer/enforcer.hpp"
#include "support/errors.hpp"

namespace inferometer {
namespace {

const TestVocabulary& awkward = awkward_vocabulary();

Matcher reading(const Constraint& constraint, std::string_view text) {
  Matcher matcher{awkward.index, constraint};
  for (const char byte : text) EXPECT_TRUE(matcher.accept(static_cast<unsigned char>(byte))) << text;
  return matcher;
}

// With many words, so that the ready masks and the shortcuts over runs of letters are all used.
TestVocabulary wordy_vocabulary() {
  std::vector<std::string> tokens = awkward.tokens;
  const std::vector<std::string> ends{"",    "",   "",    "",   " ",    "_",  "-",   ".",   "A",
                                      "Q",   "1",  "é",   "日", "\xE6", "\"", "\",", "\":", "\"}",
                                      "\" ", "\\", "\\n", "\n", "\x7F", "/",  "@"};
  Rng rng{1};
  while (tokens.size() < 1200) {
    std::string token = ends[rng.below(ends.size())];
    const std::string_view letters = rng.below(4) == 0 ? "abfAZ" : "abcdefxz";
    for (auto left = rng.below(9); left > 0; --left) token += letters[rng.below(letters.size())];
    tokens.push_back(rng.below(2) == 0 ? token : token + ends[rng.below(ends.size())]);
  }
  return {std::move(tokens), awkward.end};
}

std::vector<Constraint> varied_constraints() {
  std::vector<Constraint> constraints{Constraint::any_json(),
                                      Constraint::regex("[a-z]{2,7}( [A-Za-z]+){0,3}"),
                                      Constraint::regex("[^a-cé\"]*(日|[\u0100-\u0905]{2})x")};
  for (
      const char* item : {
          R"({"type":"string","maxLength":6})",
          R"({"type":"string","minLength":3,"maxLength":40,"pattern":"ab"})",
          R"({"type":"string","pattern":"^[a-zA-Z_][a-z0-9-]*$","maxLength":9})",
          R"({"type":"string","pattern":"^[^/]+/\\S{0,5}$"})",
          R"({"type":"string","pattern":"^[a-y]+\\.[A-Za-z]{3}$"})",
          R"({"type":"string","format":"email"})",
          R"({"type":"string","format":"uri"})",
          R"({"type":"array","uniqueItems":true,"items":{"type":"string","pattern":"^a*$"},"minItems":3})",
          R"({"type":"array","uniqueItems":true,"items":{"enum":["a","ab",1,12]},"minItems":2})",
          R"({"type":"array","contains":{"const":"a"},"maxItems":3})",
          R"({"type":"object","patternProperties":{"^[a-z]+$":{"type":"null"}},"minProperties":1,"maxProperties":2})",
          R"({"type":"array","uniqueItems":true,"items":{"enum":["a","ab",1,12]}})",
          R"({"type":"object","properties":{"":{},"ab":{}},"patternProperties":{"^[a-z]+$":{"const":1}},"additionalProperties":false,"minProperties":2,"maxProperties":3})",
          R"({"anyOf":[{"type":"string","maxLength":2},{"enum":["abcdef","a\"é",12,true]},{"type":"number","maximum":350}]})",
          R"({"type":"object","properties":{"a":{"type":"integer"},"ab":{"type":"null"},"é":{}},"additionalProperties":{"type":"string","maxLength":1}})",
      }) {
    constraints.push_back(Constraint::json_schema(
        std::string{R"({"type":"array","minItems":3,"items":)"} + item + '}', {.max_whitespace = 2}));
  }
  constraints.push_back(
      Constraint::grammar(R"g(root ::= "(" root ")" | [a-z]{2,5} ("." [^"é]+ "\"" root)?)g"));
  return constraints;
}

enforcer::Grammar grammar_of(const Constraint& constraint) {
  enforcer::Grammar grammar = enforcer::load_grammar(constraint.save());
  if (!grammar.rules) enforcer::measure(grammar);
  return grammar;
}

TEST(Masks, HoldExactlyTheTokensThatTheMachineTakesByteByByte) {
  const TestVocabulary wordy = wordy_vocabulary();
  Rng rng{2};
  for (const Constraint& constraint : varied_constraints()) {
    const enforcer::Grammar grammar = grammar_of(constraint);
    const auto machine = enforcer::make_machine(grammar);
    const auto after = [&](std::uint32_t level, std::string_view bytes) {
      for (std::size_t i = 0; i < bytes.size() && level != enforcer::none; ++i)
        level = machine->after(level, static_cast<std::uint8_t>(bytes[i]));
      return bytes.empty() ? enforcer::none : level;
    };
    const Matcher start{wordy.index, constraint};
    Matcher matcher = start;
    std::uint32_t level = machine->start();
    std::string text;
    for (int step = 0; step < 400; ++step) {
      std::vector<TokenId> expected;
      for (TokenId id = 0; id < wordy.tokens.size(); ++id) {
        if (id == wordy.end ? machine->may_end(level) : after(level, wordy.tokens[id]) != enforcer::none)
          expected.push_back(id);
      }
      ASSERT_EQ(wordy.allowed(matcher), expected) << text;
      const TokenId id = expected[rng.below(expected.size())];
      ASSERT_TRUE(matcher.accept(id)) << text;
      level = after(level, wordy.tokens[id]);
      text += wordy.tokens[id];
      if (id != wordy.end && text.size() < 150) continue;
      matcher = start;
      level = machine->start();
      text.clear();
    }
  }
}

TEST(Masks, TreatBytesAlikeOnlyWhereTheMachineDoes) {
  for (const Constraint& constraint : varied_constraints()) {
    const enforcer::Grammar grammar = grammar_of(constraint);
    const auto machine = enforcer::make_machine(grammar);
    std::vector levels{machine->start()};
    std::set<std::uint32_t> seen{enforcer::none};
    for (std::size_t i = 0; i < std::min<std::size_t>(levels.size(), 1500); ++i) {
      const enforcer::Bytes alike = machine->alike_bytes(levels[i]);
      std::uint32_t before = enforcer::none;
      for (std::size_t byte = 0; byte < 256; ++byte) {
        const std::uint32_t to = machine->after(levels[i], static_cast<std::uint8_t>(byte));
        ASSERT_TRUE(byte == 0 || !alike[byte] || to == before) << byte;
        if (seen.insert(to).second) levels.push_back(to);
        before = to;
      }
    }
  }
}

TEST(Rollback, ReturnsToEachEarlierMask) {
  Rng rng{3};
  for (const Constraint& constraint : varied_constraints()) {
    Matcher matcher{awkward.index, constraint};
    std::vector<std::vector<TokenId>> masks{awkward.allowed(matcher)};
    for (int step = 0; step < 200; ++step) {
      ASSERT_TRUE(matcher.accept(masks.back()[rng.below(masks.back().size())]));
      masks.push_back(awkward.allowed(matcher));
      const std::size_t count = rng.below(4) == 0 ? rng.below(std::min<std::size_t>(masks.size(), 6)) : 0;
      matcher.rollback(count);
      masks.resize(masks.size() - count);
      ASSERT_EQ(awkward.allowed(matcher), masks.back());
      ASSERT_EQ(matcher.token_count(), masks.size() - 1);
    }
  }
}

TEST(Rollback, UndoesAnEndAndLeavesCopiesAlone) {
  Matcher matcher = reading(Constraint::regex("ab?"), "a");
  ASSERT_TRUE(matcher.accept(awkward.end) && matcher.accept(awkward.end));
  const Matcher copy = matcher;
  EXPECT_THAT(error_from([&] { matcher.rollback(4); }), testing::HasSubstr("has taken 3"));
  matcher.rollback(1);
  EXPECT_TRUE(matcher.has_ended());
  matcher.rollback(1);
  EXPECT_FALSE(matcher.has_ended());
  EXPECT_TRUE(matcher.accept('b'));
  EXPECT_TRUE(copy.has_ended());
  EXPECT_EQ(copy.token_count(), 3);
}

// Each character is a new state, so the output fills several caches, and is too long to free by recursion.
TEST(Rollback, ReachesBackIntoACacheThatWasDropped) {
  const Matcher start{awkward.index, Constraint::json_schema(R"({"type":"string","maxLength":200000})")};
  Matcher matcher = start;
  ASSERT_TRUE(matcher.accept('"'));
  const Matcher early = matcher;
  const std::vector<TokenId> before = awkward.allowed(early);
  while (matcher.accept('a')) continue;
  EXPECT_EQ(matcher.token_count(), 200'001);
  EXPECT_EQ(awkward.allowed(early), before);
  EXPECT_EQ(Matcher{start}.bytes_to_finish(), 2);
  matcher.rollback(200'000);
  EXPECT_EQ(awkward.allowed(matcher), before);
}

TEST(Rollback, KeepsItsPlaceWhileCachesAreReplaced) {
  const Constraint lists =
      Constraint::json_schema(R"({"items":{"type":"array","maxItems":30000,"items":{"const":1}}})");
  Matcher matcher = reading(lists, "[[1,1],[1");
  for (int items = 1; items < 30'000; ++items) {
    ASSERT_TRUE(matcher.accept(',') && matcher.accept('1') && matcher.accept(']') && matcher.accept(' '));
    matcher.rollback(2);
    ASSERT_EQ(matcher.bytes_to_finish(), 2);
  }
  EXPECT_FALSE(matcher.accept(','));
  EXPECT_TRUE(matcher.accept(']') && matcher.accept(']') && matcher.may_end());
}

TEST(Rollback, KeepsItsPlaceInAKeyOrARuleWhileCachesAreReplaced) {
  const auto nest = [](const Constraint& constraint, std::string_view opening, std::size_t closing_bytes) {
    Matcher matcher = reading(constraint, opening);
    const std::vector<TokenId> allowed = awkward.allowed(matcher);
    std::vector<Matcher> left_behind;
    for (int depth = 1; depth < 20'000; ++depth) {
      for (const char byte : opening) {
        if (depth == 5) left_behind.push_back(matcher);
        ASSERT_TRUE(matcher.accept(static_cast<unsigned char>(byte)));
      }
    }
    EXPECT_EQ(matcher.bytes_to_finish(),
              reading(constraint, opening).bytes_to_finish() + 19'999 * closing_bytes);
    for (std::size_t i = 0; i < opening.size(); ++i) {
      for (const char byte : opening.substr(i))
        ASSERT_TRUE(left_behind[i].accept(static_cast<unsigned char>(byte)));
      EXPECT_EQ(left_behind[i].bytes_to_finish(),
                reading(constraint, opening).bytes_to_finish() + 5 * closing_bytes);
    }
    matcher.rollback(19'999 * opening.size());
    EXPECT_EQ(awkward.allowed(matcher), allowed);
  };
  nest(Constraint::json_schema(R"({"properties":{"a":{"const":1},"b":{"$ref":"#"}},"required":["a"]})"),
       R"({"a":1,"b":)", 1);
  nest(Constraint::grammar(R"g(root ::= "(a(" root "))" | "x")g"), "(a(", 2);
}

TEST(Forced, BytesRunToTheNextChoice) {
  const Constraint person = Constraint::json_schema(
      R"({"properties":{"name":{"enum":["Zoë","Zoé"]},"q":{"enum":["ab","a\n"]}},"required":["name"]})",
      {.max_whitespace = 0, .required_keys_first = true});
  EXPECT_EQ(reading(person, "").forced_bytes(), "{\"name\":\"Zo\xC3");
  EXPECT_EQ(reading(person, R"({"name":"Zoë)").forced_bytes(), "\"");
  EXPECT_EQ(reading(person, R"({"name":"Zoë",)").forced_bytes(), R"("q":"a)");
  EXPECT_EQ(reading(Constraint::regex("abc(de)?"), "a").forced_bytes(), "bc");
  EXPECT_EQ(reading(Constraint::regex(R"([a\\]b)"), "").forced_bytes(), "");
}

TEST(Forced, TokensAreTheTokenizersOwnWithoutATailThatCouldMerge) {
  // The longest match for "abc" would be ab|c.
  const Tokenizer tokenizer = Tokenizer::from_json(R"({"model":{"type":"BPE",
      "vocab":{"a":0,"b":1,"c":2,"d":3,"x":4,"cd":5,"bc":6,"ab":7,"$":8},"merges":["c d","b c","a b"]},
      "decoder":{"type":"Fuse"}})");
  const TokenIndex index{tokenizer, {8}};
  const auto forced = [&](const char* pattern, const std::vector<TokenId>& taken = {}) {
    Matcher matcher{index, Constraint::regex(pattern)};
    for (const TokenId id : taken) EXPECT_TRUE(matcher.accept(id));
    return matcher.forced_tokens(tokenizer);
  };
  using testing::ElementsAre;
  EXPECT_THAT(forced("xabc"), ElementsAre(4, 0, 6));
  EXPECT_THAT(forced("xabc[ax]"), ElementsAre(4, 0, 6));
  EXPECT_THAT(forced("xabc[dx]"), ElementsAre(4));  // It may become x|ab|cd.
  EXPECT_THAT(forced("xabc", {4, 0}), ElementsAre(6));
  EXPECT_THAT(forced("xabx", {4, 0}), ElementsAre());  // The tokenizer would not have stopped after "a".
  EXPECT_THAT(forced("[ab]"), ElementsAre());
}

bool batch_equals_single_fills(std::size_t threads) {
  const Matcher start{awkward.index, Constraint::any_json()};
  std::vector<Matcher> matchers{start, Matcher{awkward.index, Constraint::regex("a+")}};
  for (const char byte : std::string_view{R"({"a": [1.5, "é\u00e9", {"b": null}], "c": true})"}) {
    matchers.push_back(matchers.size() == 2 ? start : matchers.back());
    require(matchers.back().accept(static_cast<unsigned char>(byte)), "a byte is refused");
  }
  const std::size_t words = awkward.index.mask_words() + 2;
  std::vector<std::uint32_t> batch(2 * matchers.size() * words, ~0U);
  std::vector<const Matcher*> listed;
  std::vector<std::span<std::uint32_t>> rows;
  for (std::size_t i = 0; i < 2 * matchers.size(); ++i) {
    listed.push_back(&matchers[i / 2]);
    rows.push_back(std::span{batch}.subspan(i * words, words));
  }
  Matcher::fill_masks(listed, rows, threads);
  std::vector<std::uint32_t> single(words);
  return std::ranges::equal(listed, rows, [&](const Matcher* matcher, std::span<std::uint32_t> row) {
    matcher->fill_mask(single);
    return std::ranges::equal(single, row);
  });
}

TEST(Batch, GivesEachMatcherItsOwnMask) {
  for (const std::size_t threads : {0U, 1U, 4U, 2U, 4U}) EXPECT_TRUE(batch_equals_single_fills(threads));
}

#ifndef __SANITIZE_THREAD__  // Which cannot start threads after a fork.
TEST(Batch, WorksInAForkedProcess) {
  ASSERT_TRUE(batch_equals_single_fills(3));
  const pid_t child = fork();
  if (child == 0) _exit(batch_equals_single_fills(3) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

TEST(Batch, RefusesMasksThatDoNotFit) {
  const Matcher matcher{awkward.index, Constraint::any_json()};
  std::vector<std::uint32_t> mask(1);
  const std::vector listed(2, &matcher);
  const std::vector rows(2, std::span{mask});
  EXPECT_THAT(error_from([&] { Matcher::fill_masks(listed, rows, 2); }), testing::HasSubstr("too small"));
  EXPECT_THAT(error_from([&] { Matcher::fill_masks(listed, {}); }), testing::HasSubstr("but 0 masks"));
}

}  // namespace
}  // namespace inferometer
