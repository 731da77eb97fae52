#include <gmock/gmock.h>

#include "report/pipeline_files/pipeline_files.hpp"

namespace inferometer::report {
namespace {

json::Value lifecycle_with(int sent, const std::string& successes) {
  return json::parse(R"({"benchmark_time_seconds": 2, "load_summary": {"cancelled": 1, "count": )" +
                     std::to_string(sent) + R"(}, "failures": {"count": 1}, "successes": {"count": 8)" +
                     successes + "}}");
}

std::vector<std::string> checks_failed(const json::Value& summary, const json::Value& stage) {
  Validation validation;
  validation.add_summary("summary.json", summary);
  validation.add_stage("stage.json", stage);
  const json::Value found = json::parse(validation.json(1));
  std::vector<std::string> checks;
  for (const json::Value* group : {&found["global"], &found["reports"]["stage.json"]}) {
    for (const json::Value& error : (*group)["errors"].children) checks.push_back(error["check"].text);
  }
  return checks;
}

TEST(Validation, FindsEachKindOfDisagreement) {
  using testing::ElementsAre;
  const json::Value sound = lifecycle_with(
      10,
      R"(, "throughput": {"requests_per_sec": 4}, "t": {"min": 1, "median": 2, "p90": 3, "max": 3, "mean": 2})");
  EXPECT_THAT(checks_failed(sound, sound), testing::IsEmpty());
  EXPECT_THAT(checks_failed(sound, lifecycle_with(11, "")),
              ElementsAre("cross_report.stage_totals", "per_stage.counts"));
  EXPECT_THAT(checks_failed(sound, lifecycle_with(10, R"(, "throughput": {"requests_per_sec": 5})")),
              ElementsAre("per_stage.throughput"));
  for (const char* spread : {R"("p90": 1, "median": 2)", R"("mean": 4)"}) {
    const std::string block = std::string{R"(, "t": {"min": 1, "max": 3, )"} + spread + "}";
    EXPECT_THAT(checks_failed(sound, lifecycle_with(10, block)), ElementsAre("per_stage.distributions"));
  }
}

}  // namespace
}  // namespace inferometer::report
