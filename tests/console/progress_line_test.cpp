#include "console/progress_line.hpp"

#include <gmock/gmock.h>

#include "support/records.hpp"

namespace inferometer::console {
namespace {

TEST(PaceMeter, ForgetsAllButTheLastFiveSeconds) {
  PaceMeter meter;
  engine::Progress progress;
  EXPECT_FALSE(meter.measure(progress).rate);
  const auto pass_seconds = [&](int seconds, int rate, Duration ttft) {
    Pace pace;
    for (int second = 0; second < seconds; ++second) {
      for (int i = 0; i < rate; ++i, ++progress.succeeded) meter.add(streamed_reply(0s, {{ttft}}, 1s));
      progress.elapsed += 1s;
      pace = meter.measure(progress);
    }
    return std::pair{pace.rate, pace.ttft};
  };
  EXPECT_THAT(pass_seconds(20, 100, 10ms), testing::Pair(100, 10ms));
  EXPECT_THAT(pass_seconds(5, 3, 900ms), testing::Pair(3, 900ms));
  EXPECT_THAT(pass_seconds(5, 0, 0s), testing::Pair(0, std::nullopt));
}

TEST(ProgressLine, ShowsRateFlightTtftAndErrors) {
  const engine::Progress progress{.elapsed = 12s, .started = 164, .succeeded = 97, .failed = 3};
  const run::StageGoal goal{.requests = 200};
  const Pace pace{8.25, 120ms};
  const std::string line = "12 s: 100 of 200 done, 64 in flight, 3 failed, 8.25 req/s, TTFT 120 ms";
  EXPECT_EQ(progress_line(progress, goal, pace, std::nullopt), line);
  EXPECT_EQ(progress_line(progress, goal, pace, 100), "[####    ] " + line);
  EXPECT_EQ(progress_line(progress, goal, pace, 80), line);
  EXPECT_EQ(progress_line(progress, goal, pace, 20), line.substr(0, 19));
}

}  // namespace
}  // namespace inferometer::console
