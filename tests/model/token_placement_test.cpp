#include "model/token_placement.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "base/random.hpp"

namespace inferometer {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Optional;

constexpr Duration step = 20ms;

struct Stream {
  Record record;
  TokenClues clues{.most_tokens = 0};

  // A letter for each step: "w" is a word, "e" a token sent with empty text, "s" one that is not sent at
  // all, "r" a word of reasoning, and "p" an empty chunk that is no token.
  explicit Stream(std::string_view steps, bool with_tokenizer = true) {
    std::int64_t tokens = 0;
    for (const char kind : steps) {
      record.end += step;
      tokens += kind == 'p' ? 0 : 1;
      if (kind == 'e' || kind == 'p') record.blank_chunks.push_back(record.end);
      if (kind == 'w' && !record.first_answer) record.first_answer = record.end;
      if (kind != 'w' && kind != 'r') continue;
      record.chunks.push_back({record.end});
      clues.surplus.push_back(with_tokenizer ? 0 : 4);
      *clues.most_tokens += most_tokens_in(" word");
    }
    record.usage.completion_tokens = tokens;
    record.finish_reason = "length";
    if (with_tokenizer) record.client_output_tokens = std::ssize(record.chunks);
  }

  // In milliseconds.
  std::optional<double> pace() {
    place_tokens(record, clues);
    return placed_pace();
  }

  std::optional<double> placed_pace() const {
    const std::vector<Chunk>& chunks = record.chunks;
    if (record.paced_from + 2 > chunks.size()) return std::nullopt;
    double tokens = 0;
    for (std::size_t i = record.paced_from + 1; i < chunks.size(); ++i) tokens += chunks[i].tokens;
    return 1000 * to_seconds(chunks.back().at - chunks[record.paced_from].at) / tokens;
  }
};

std::string times(std::size_t count, std::string_view steps) {
  std::string all;
  while (count-- > 0) all += steps;
  return all;
}

const auto is_true_pace = Optional(DoubleNear(20, 1e-6));

TEST(TokenPlacement, EmptyChunksAreTokensWhereTheTotalSaysSo) {
  for (const std::string_view steps : {"wwweeeeeee", "eeeweeew", "eeewwee", "eeee", "we"}) {
    for (const bool with_tokenizer : {true, false}) {
      Stream stream{steps, with_tokenizer};
      EXPECT_THAT(stream.pace(), is_true_pace) << steps;
      EXPECT_EQ(stream.record.chunks.size(), steps.size()) << steps;
      EXPECT_EQ(stream.record.chunks.front().at, step) << steps;
      EXPECT_TRUE(stream.record.blank_chunks.empty()) << steps;
    }
  }
}

TEST(TokenPlacement, StepsOfAPrefillAreNoTokens) {
  Stream stream{"pppeweww"};
  EXPECT_THAT(stream.pace(), is_true_pace);
  EXPECT_EQ(stream.record.chunks.front().at, 4 * step);
  EXPECT_EQ(stream.record.blank_chunks.size(), 3);
}

TEST(TokenPlacement, NeitherARoleNorAFinishReasonStandsInForTheEndOfText) {
  Stream stream{"pwwww", false};
  stream.record.blank_chunks.push_back(stream.record.end);
  stream.record.usage.completion_tokens = 5;
  stream.record.finish_reason = "stop";
  EXPECT_THAT(stream.pace(), is_true_pace);
  EXPECT_EQ(stream.record.chunks.size(), 4);
}

TEST(TokenPlacement, HiddenOrSummarizedReasoningIsLeftOut) {
  for (const std::string& thinking : {times(30, "s"), times(3, "sssssssssr")}) {
    for (const bool with_tokenizer : {true, false}) {
      Stream stream{thinking + times(11, "w"), with_tokenizer};
      stream.record.usage.reasoning_tokens = 30;
      EXPECT_THAT(stream.pace(), is_true_pace) << thinking;
    }
  }
}

TEST(TokenPlacement, ReasoningThatIsNeitherShownNorCountedApartLeavesThePaceUnknown) {
  EXPECT_EQ(Stream(times(30, "s") + times(11, "w")).pace(), std::nullopt);
  EXPECT_EQ(Stream(times(30, "s") + times(11, "w"), false).pace(), std::nullopt);
  EXPECT_EQ(Stream(times(30, "s") + times(70, "w"), false).pace(), std::nullopt);
  Stream signed_only{times(10, "s") + times(30, "w"), false};
  signed_only.clues.most_tokens = 30 * most_tokens_in(" two words");
  signed_only.clues.hides_reasoning = true;
  EXPECT_EQ(signed_only.pace(), std::nullopt);
}

TEST(TokenPlacement, TokensThatAreNotSentArePlacedByTheTimeThatTheyTook) {
  EXPECT_THAT(Stream(times(6, "w") + times(15, "s")).pace(), is_true_pace);
  Stream stream{times(3, "wss") + "w"};
  EXPECT_THAT(stream.pace(), is_true_pace);
  EXPECT_THAT(stream.record.chunks,
              ElementsAre(Chunk{20ms, 1}, Chunk{80ms, 3}, Chunk{140ms, 3}, Chunk{200ms, 3}));
}

TEST(TokenPlacement, APrefillThatIsLongerThanAStepHidesNoToken) {
  Stream stream{times(4, "wss")};
  stream.record.start = -15ms;
  EXPECT_THAT(stream.pace(), is_true_pace);
}

TEST(TokenPlacement, AnOpeningEventCountsOnlyIfItCameBeforeTheText) {
  Stream late{times(9, "s") + "www"};
  late.clues.opened = late.record.chunks.front().at - 10us;
  EXPECT_EQ(late.pace(), std::nullopt);
  Stream queued{times(30, "sw")};
  queued.record.start = -5s;
  queued.clues.opened = step;
  EXPECT_THAT(queued.pace(), Optional(DoubleNear(20, 0.4)));
}

TEST(TokenPlacement, TokensThatABufferHeldBackGiveThePaceOnlyFromOneBunchToTheNext) {
  const auto in_bunches_of = [](int size) {
    Stream stream{times(24, "w")};
    for (int i = 0; Chunk& chunk : stream.record.chunks) chunk.at = (i++ / size + 1) * size * step;
    skip_held_chunks(stream.record);
    return stream.placed_pace();
  };
  EXPECT_THAT(in_bunches_of(8), is_true_pace);
  EXPECT_EQ(in_bunches_of(24), std::nullopt);
}

TEST(TokenPlacement, AFalseCountGivesNoPace) {
  Stream stream{times(21, "w")};
  stream.record.usage.completion_tokens = 5;
  EXPECT_EQ(stream.pace(), std::nullopt);
}

TEST(TokenPlacement, APaceIsNearTheTrueOneOrAbsentWhereverTokensLackText) {
  Rng rng{1};
  int known = 0;
  constexpr int trials = 2000;
  for (int trial = 0; trial < trials; ++trial) {
    const char without_text = trial % 2 == 0 ? 'e' : 's';
    const double share = rng.uniform();
    std::string steps(rng.below(3) == 0 ? rng.below(40) : 0, without_text);
    for (auto left = 2 + rng.below(100); left > 0; --left)
      steps += rng.uniform() < share ? without_text : 'w';
    const std::optional<double> pace = Stream{steps}.pace();
    if (without_text == 'e') {
      EXPECT_THAT(pace, is_true_pace) << steps;
    }
    EXPECT_NEAR(pace.value_or(20), 20, 2.5) << steps;
    known += pace ? 1 : 0;
  }
  EXPECT_GT(known, 0.7 * trials);
}

TEST(TokenPlacement, AStoredRecordsChunksHoldSeveralTokensOnlyIfThoseCannotHaveComeFirst) {
  Stream hidden{times(30, "s") + times(10, "w"), false};
  Stream batched{times(10, "sssw"), false};
  for (Stream* one : {&hidden, &batched}) {
    for (Chunk& chunk : one->record.chunks) chunk.tokens = 4;
    place_stored_tokens(one->record);
  }
  EXPECT_EQ(hidden.placed_pace(), std::nullopt);
  EXPECT_THAT(batched.placed_pace(), is_true_pace);
}

TEST(TokenPlacement, AStoredRecordIsCorrectedByItsBlankChunks) {
  Stream stream{"eweeewee", false};
  for (Chunk& chunk : stream.record.chunks) chunk.tokens = 4;
  Stream chat = stream;
  chat.record.blank_chunks.insert(chat.record.blank_chunks.begin(), step - 1us);
  for (Stream* one : {&stream, &chat}) {
    place_stored_tokens(one->record);
    EXPECT_THAT(one->placed_pace(), is_true_pace);
    EXPECT_EQ(one->record.chunks.front().at, step);
  }
}

}  // namespace
}  // namespace inferometer
