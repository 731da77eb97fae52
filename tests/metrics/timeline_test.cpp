#include "metrics/timeline.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"
#include "metrics/request_figures.hpp"
#include "metrics/samples.hpp"
#include "support/records.hpp"

namespace inferometer::metrics {
namespace {

void add_to(Timeline& timeline, const Record& record) { timeline.add(record, figures_of(record)); }

TEST(Timeline, PutsEachEventInItsSlice) {
  Timeline timeline;
  Record late = streamed_reply(1500ms, {{250ms, 1}, {1s, 3}}, 2s);
  late.due = 0s;
  add_to(timeline, late);
  add_to(timeline, failed_request(19s, 500ms, "Timeout", ""));
  const std::vector<Moment> moments = timeline.moments();

  ASSERT_EQ(moments.size(), 20);  // Of a second each.
  EXPECT_EQ(std::tuple(moments[0].due, moments[0].started, moments[1].started), std::tuple(1, 0, 1));
  EXPECT_EQ(
      std::tuple(moments[1].in_flight, moments[2].in_flight, moments[3].in_flight, moments[4].in_flight),
      std::tuple(0.5, 1, 0.5, 0));
  EXPECT_EQ(std::tuple(moments[1].output_tokens, moments[2].output_tokens), std::tuple(1, 3));
  EXPECT_EQ(moments[1].mean_ttft, 0.25);
  EXPECT_FALSE(moments[2].mean_ttft);
  EXPECT_EQ(std::tuple(moments[3].succeeded, moments[19].failed, moments[19].succeeded), std::tuple(1, 1, 0));
}

TEST(Timeline, KeepsItsTotalsInBoundedRoomOverAnyLength) {
  for (const Duration length : std::initializer_list<Duration>{1s, 10min, 9000h}) {
    Timeline timeline;
    Rng rng{1};
    for (int i = 0; i < 10'000; ++i)
      add_to(timeline, streamed_reply(Duration{rng.below(length.count())}, {{100ms, 2}, {200ms, 3}}, 300ms));
    const std::vector<Moment> moments = timeline.moments();
    EXPECT_THAT(moments.size(), testing::AllOf(testing::Ge(80), testing::Le(Timeline::max_slices)));
    Moment sum{.output_tokens = 0};
    for (const Moment& moment : moments) {
      sum.succeeded += moment.succeeded * (moment.to - moment.from);
      sum.in_flight += moment.in_flight * (moment.to - moment.from);
      *sum.output_tokens += *moment.output_tokens * (moment.to - moment.from);
    }
    EXPECT_NEAR(sum.succeeded, 10'000, 0.01);
    EXPECT_NEAR(sum.in_flight, 3'000, 0.01);
    EXPECT_NEAR(*sum.output_tokens, 50'000, 0.01);
  }
}

TEST(Timeline, HasNoTokensWithoutCounts) {
  Timeline timeline;
  add_to(timeline, {.end = 1s});
  EXPECT_FALSE(timeline.moments().back().output_tokens);
}

TEST(LengthBins, WidenOnlyAsFarAsTheyMust) {
  LengthBins bins;
  for (const int length : {1000, 1000, 1059}) bins.add(length);
  bins.add(std::nullopt);
  EXPECT_EQ(bins.width(), 1);
  bins.add(1060);
  EXPECT_EQ(bins.width(), 2);
  EXPECT_EQ(bins.counts(), (std::map<std::int64_t, std::uint64_t>{{500, 2}, {529, 1}, {530, 1}}));
}

}  // namespace
}  // namespace inferometer::metrics
