#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/loading.hpp"

namespace inferometer::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string breaker(const std::string& metrics = "matches: [error]",
                    const std::string& trigger = "type: consecutive, threshold: 3",
                    const std::string& name = "errors") {
  return fmt::format("\n- {{name: {}, metrics: {{{}}}, triggers: [{{{}}}]}}", name, metrics, trigger);
}

Loaded load_breakers(const std::string& list) {
  return load_over_minimal("load: {circuit_breakers: [errors]}\ncircuit_breakers:" + list);
}

TEST(BreakerSettings, ThePlanHoldsTheLastBreakerOfEachObeyedName) {
  const Loaded loaded =
      load_breakers(breaker() + breaker("matches: [error]", "type: consecutive, threshold: 1", "spare") +
                    breaker("matches: ['@'], rules: [error]",
                            "type: rate_over_window, threshold: 0.25, window_sec: 1.5, min_samples: 7"));
  ASSERT_EQ(loaded.plan.load.breakers.size(), 1) << loaded.errors;
  const BreakerPlan& plan = loaded.plan.load.breakers.front();
  EXPECT_THAT(plan.matches, ElementsAre("@"));
  EXPECT_THAT(plan.rules, ElementsAre("error"));
  EXPECT_THAT(plan.triggers, ElementsAre(testing::FieldsAre(0.25, 1500ms, 7)));
  EXPECT_THAT(loaded.warnings, HasSubstr("circuit_breakers[0] has no effect, as a later"));
  EXPECT_THAT(loaded.warnings, HasSubstr("circuit_breakers[1] has no effect, as load.circuit_breakers"));
}

TEST(BreakerSettings, ASavedConfigLoadsWithoutAWord) {
  const Loaded again = load_file(load_breakers(breaker(R"(matches: ["error.error_type == 'A: b'"])")).saved);
  EXPECT_EQ(again.errors + again.warnings, "");
  EXPECT_THAT(again.plan.load.breakers.at(0).matches, ElementsAre("error.error_type == 'A: b'"));
}

TEST(BreakerSettings, MistakesAreNamed) {
  const std::string fine = "matches: ['@'], rules: [error]";
  const std::vector<std::pair<std::string, std::string>> errors{
      {breaker("matches: ['stage_id = 1']"),
       "a.yaml:3: error: circuit_breakers[0].metrics.matches[0] is not valid JMESPath: column 10: to "
       "compare"},
      {breaker("matches: ['@'], rules: ['end_time > 5']"),
       "rules[0] is not valid JMESPath: column 12: a number"},
      {breaker("matches: ['lenght(error)']"), "did you mean length()?"},
      {breaker("matches: []"), "matches is empty"},
      {breaker(fine, "type: consecutive, threshold: 0.5"), "threshold must be a whole number from 1"},
      {breaker(fine, "type: rate_over_window, threshold: 5, window_sec: 1"), "write 5% as 0.05"},
      {breaker(fine, "type: rate_over_window, threshold: 1"), "window_sec is needed"},
      {breaker(fine, "type: consecutive, threshold: 1", "erors"), "did you mean \"erors\"?"},
      {" null", "load.circuit_breakers[0] names \"errors\", which is not defined"},
  };
  for (const auto& [list, message] : errors) EXPECT_THAT(load_breakers(list).errors, HasSubstr(message));
  const std::vector<std::pair<std::string, std::string>> warnings{
      {breaker("matches: [eror.error_type]"), "did you mean \"error\"?"},
      {breaker(R"(matches: ['error.error_type == "TimeoutError"'])"), "'single quotes'"},
      {breaker("matches: [error]", "type: rate_over_window, threshold: 1, window_sec: 1"), "a share of 1"},
      {breaker(fine, "type: consecutive, threshold: 1, window_sec: 1"), "window_sec has no effect"},
  };
  for (const auto& [list, message] : warnings) EXPECT_THAT(load_breakers(list).warnings, HasSubstr(message));
}

}  // namespace
}  // namespace inferometer::config
