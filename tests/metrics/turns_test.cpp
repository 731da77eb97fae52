#include "metrics/turns.hpp"

#include <gtest/gtest.h>

#include <array>

#include "support/records.hpp"

namespace inferometer::metrics {
namespace {

TEST(TurnTally, KeepsEverySampleOfEachTurnAndLabelHoweverLittleMemoryItHas) {
  constexpr std::size_t budget = 1000;
  TurnTally run{budget};
  for (int half = 0; half < 2; ++half) {
    TurnTally stage{budget};
    for (int sample = half; sample <= 200; sample += 2) {
      for (std::uint32_t turn = 0; turn < 3; ++turn) {
        Record record = streamed_reply(0s, {{1s * (1000 * turn + sample)}}, 1h);
        record.turn.emplace().turn = turn;
        record.tags.label = turn == 2 ? "last" : "";
        stage.add(record);
      }
    }
    run.merge(stage);
  }
  const TurnBreakdown found = run.figures(std::array{25.0, 50.0});
  ASSERT_EQ(found.by_turn.size(), 3);
  EXPECT_EQ(found.by_turn[0].figures.ttft->percentiles.at(25), 50);
  EXPECT_EQ(found.by_turn[1].figures.ttft->percentiles.at(50), 1100);
  EXPECT_EQ(found.by_label.at(0).figures.ttft->percentiles.at(25), 2050);
}

}  // namespace
}  // namespace inferometer::metrics
