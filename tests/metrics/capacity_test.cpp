#include <gmock/gmock.h>

#include <functional>
#include <vector>

#include "metrics/search.hpp"
#include "metrics/sweep.hpp"

namespace inferometer::metrics {
namespace {

using enum PointResult;
using testing::ElementsAre;

struct Searched {
  SearchState state;
  std::vector<double> tried;
  std::vector<std::uint32_t> long_runs;
};

// `server` is given the load and the point's number.
Searched search(LoadType type, double first,
                const std::function<PointResult(double, std::uint32_t)>& server) {
  LoadPlan load;
  load.type = type;
  load.search = type == LoadType::concurrent ? SearchPlan{1, 256, 0, 10} : SearchPlan{0.5, 1000, 0.05, 10};
  Searched searched{.state = {.next = first}};
  std::vector<Point> points;
  while (const auto value = searched.state.next) {
    const auto number = static_cast<std::uint32_t>(points.size());
    points.push_back({number, *value, server(*value, number), searched.state.next_confirms});
    searched.tried.push_back(*value);
    if (searched.state.next_confirms) searched.long_runs.push_back(number);
    searched.state = assess_search(load, points);
  }
  return searched;
}

auto holding(double capacity, PointResult beyond = missed_target) {
  return [=](double load, std::uint32_t) { return load <= capacity ? pass : beyond; };
}

TEST(Search, BracketsBisectsAndConfirmsBothEdges) {
  const auto [state, tried, long_runs] = search(LoadType::concurrent, 4, holding(24));
  EXPECT_THAT(tried, ElementsAre(4, 8, 16, 32, 24, 28, 26, 25, 25, 24));
  EXPECT_EQ(state.outcome, SearchOutcome::found);
  EXPECT_EQ(state.best->stage, 9);
  EXPECT_THAT(long_runs, ElementsAre(9));
  EXPECT_TRUE(state.confirmed);
}

TEST(Search, FindsAnyCapacityFromAnyStartDespiteOneWrongPoint) {
  for (int capacity = 1; capacity <= 70; ++capacity) {
    for (const double first : {1, 7, 100}) {
      for (std::uint32_t wrong = 0; wrong < 16; ++wrong) {
        const auto server = [&](double load, std::uint32_t number) {
          return (load <= capacity) != (number == wrong) ? pass : missed_target;
        };
        // The long run has the last word, so a wrong one moves the answer by a step.
        const auto [state, tried, long_runs] = search(LoadType::concurrent, first, server);
        const bool by_long_run = std::ranges::count(long_runs, wrong) > 0;
        ASSERT_NEAR(state.best.value_or(Point{}).value, capacity, by_long_run ? 2 : 0)
            << "from " << first << ", with point " << wrong << " wrong";
      }
    }
  }
}

TEST(Search, ComesWithinTheResolutionOfARate) {
  for (const double capacity : {0.7, 3.0, 37.3, 900.0}) {
    const SearchState state = search(LoadType::poisson, 10, holding(capacity, overloaded)).state;
    EXPECT_LE(state.best->value, capacity);
    EXPECT_GE(state.best->value * 1.05, capacity);
  }
}

TEST(Search, SaysWhyItHasNoFirmAnswer) {
  const auto outcome = [](const auto& server) {
    return search(LoadType::concurrent, 4, server).state.outcome;
  };
  EXPECT_EQ(outcome(holding(0)), SearchOutcome::none_passed);
  EXPECT_EQ(outcome(holding(1e9)), SearchOutcome::at_max);
  EXPECT_EQ(outcome(holding(20, client_limited)), SearchOutcome::client_limited);
  EXPECT_EQ(outcome(holding(20, cut_short)), SearchOutcome::incomplete);
}

TEST(Search, GoesUpFromALoadThatIsTooLight) {
  const auto needing = [](double least) {
    return [=](double load, std::uint32_t) {
      return load < least && load <= 24 ? too_light : holding(24)(load, 0);
    };
  };
  EXPECT_EQ(search(LoadType::concurrent, 4, needing(20)).state.best->value, 24);
  EXPECT_EQ(search(LoadType::concurrent, 4, needing(30)).state.outcome, SearchOutcome::none_passed);
}

TEST(Search, TakesTheServersLimitOnlyFromAPointThatRanItsLength) {
  LoadPlan load;
  load.type = LoadType::poisson;
  load.search = SearchPlan{0.5, 1000, 0.05, 10};
  const auto long_run_after = [&](bool was_stopped) {
    const std::vector<Point> points{{0, 26.3, pass, false, 26.3},
                                    {1, 27.5, missed_target, false, 22, was_stopped},
                                    {2, 27.5, missed_target, false, 22, was_stopped}};
    return assess_search(load, points).next;
  };
  EXPECT_EQ(long_run_after(true), 26.3);
  EXPECT_EQ(long_run_after(false), 21.3);
  const std::vector<Point> refuted{
      {0, 30, pass, false, 30}, {1, 31.3, pass, false, 31.3}, {2, 31.3, missed_target, true, 22, true}};
  EXPECT_EQ(assess_search(load, refuted).next, 29.8);
}

TEST(Search, KeepsEnoughRequestsInEachPoint) {
  const StagePlan open{.rate = 10, .num_requests = 100, .duration = 10s};
  EXPECT_EQ(stage_at(open, 40).num_requests, 400);
  EXPECT_EQ(stage_at(open, 1).duration, 20s);
  EXPECT_EQ(stage_at({.concurrency = 4, .num_requests = 100}, 64).num_requests, 320);
}

TEST(Saturation, IsNotInflatedByRepliesThatEndInBatches) {
  for (const int batches : {1, 2, 3, 4, 7, 30}) {
    Saturation saturation;
    for (int i = 0; i < 24 * batches; ++i) saturation.add_success(0s, 2s * (1 + i / 24) + 10us * (i % 24));
    EXPECT_NEAR(saturation.rate(95).value(), 12, 0.1) << batches;
  }
}

TEST(Saturation, NeedsTwoSuccesses) {
  Saturation saturation;
  saturation.add_success(0s, 1s);
  EXPECT_FALSE(saturation.rate(95));
}

std::vector<double> rates(SweepSpacing spacing, double saturation) {
  std::vector<double> found;
  for (const StagePlan& stage : sweep_stages({.spacing = spacing, .stage_duration = 300s}, saturation)) {
    EXPECT_EQ(stage.duration, 300s);
    found.push_back(*stage.rate);
  }
  return found;
}

TEST(Sweep, SpacesRatesAsInferencePerfDoes) {
  EXPECT_THAT(rates(SweepSpacing::linear, 16), ElementsAre(1, 4.75, 8.5, 12.25, 16));
  EXPECT_THAT(rates(SweepSpacing::geometric, 16), ElementsAre(1, 9, 13, 15, 16));
  EXPECT_THAT(rates(SweepSpacing::linear, 0.625), ElementsAre(0.125, 0.25, 0.375, 0.5, 0.625));
}

}  // namespace
}  // namespace inferometer::metrics
