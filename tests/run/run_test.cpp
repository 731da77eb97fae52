#include "run/run.hpp"

#include <gtest/gtest.h>

#include <filesystem>

#include "base/log.hpp"

namespace inferometer::run {
namespace {

struct Listener final : Observer {
  void on_record(const Record& /*record*/) override {
    if (++records == stop_after) stop.request_stop();
  }
  void on_results(const report::SavedRun& run) override { summary = run.sections.summary; }

  int records = 0, stop_after = 0;
  std::stop_source stop;
  report::Section summary;
};

Plan simulated(StagePlan stage) {
  log::set_level(log::Level::error);
  Plan plan{.server = {.type = ServerType::sim, .sim = {0s, 0s}}, .strict = false};
  plan.load = {.type = LoadType::concurrent, .stages = {stage}};
  return plan;
}

TEST(Execute, GivesItsResultsToTheObserverAndPrintsNothing) {
  Listener listener;
  testing::internal::CaptureStdout();
  const Outcome outcome = execute(simulated({.concurrency = 2, .num_requests = 5}), listener, {});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(outcome, Outcome::passed);
  EXPECT_EQ(listener.summary.figures.counts[metrics::Count::successes], 5);
}

TEST(Execute, AStoppedRunStillReportsAndFailsItsTargets) {
  Listener listener;
  listener.stop_after = 1;
  Plan plan = simulated({.concurrency = 1, .duration = 1h});
  plan.report.thresholds = {"error_rate < 1%"};
  EXPECT_EQ(execute(plan, listener, listener.stop.get_token()), Outcome::gate_failed);
  EXPECT_EQ(listener.summary.status, Status::interrupted);
}

TEST(Execute, AnExceptionDuringAStageEndsTheLoadBeforeTheReports) {
  struct Failing final : Observer {
    static std::ptrdiff_t threads() {
      return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
    }

    void on_progress(const engine::Progress& /*progress*/, const StageGoal& /*goal*/) override {
      during = threads();
      throw std::bad_alloc{};
    }
    void on_results(const report::SavedRun& /*run*/) override { after = threads(); }

    std::ptrdiff_t during = 0, after = 0;
  } observer;
  EXPECT_EQ(execute(simulated({.concurrency = 1, .duration = 1h}), observer, {}), Outcome::error);
  EXPECT_LT(observer.after, observer.during);
}

}  // namespace
}  // namespace inferometer::run
