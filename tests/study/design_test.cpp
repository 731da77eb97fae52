#include "study/grid/design.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "report/studies/table.hpp"
#include "study/grid/server_command.hpp"

namespace inferometer::study {
namespace {

using Strings = std::vector<std::string>;

TEST(VariedValues, AreSplitAtCommasOutsideJson) {
  EXPECT_EQ(config::parse_varied("concurrency=1, 4,16").values, (Strings{"1", "4", "16"}));
  EXPECT_EQ(config::parse_varied(R"(api.extra_body={"a":1,"b":2},{"a":3})").values,
            (Strings{R"({"a":1,"b":2})", R"({"a":3})"}));
  EXPECT_EQ(config::parse_varied(R"(goodput=["ttft=1s,tpot=9ms", 1.10])").values,
            (Strings{"ttft=1s,tpot=9ms", "1.10"}));
  EXPECT_THROW(config::parse_varied("concurrency"), Error);
}

TEST(ServerCommand, TakesEachValueOnceAndAsOneWord) {
  const std::vector<RunLabel> values{{"a", "x {b}; y"}, {"b", "2"}};
  EXPECT_EQ(with_values(Strings{"serve", "--a={a}", R"({"n": {b}})", "${HOME}"}, values),
            (Strings{"serve", "--a=x {b}; y", R"({"n": 2})", "${HOME}"}));
  EXPECT_THROW(with_values(Strings{"serve", "{c}"}, values), Error);
  EXPECT_THROW(with_values(Strings{"env", "/bin/bash", "-lc", "serve {a}"}, values), Error);
  EXPECT_THROW(with_values(Strings{"ssh", "host", "serve", "{a}"}, values), Error);
  EXPECT_EQ(with_values(Strings{"sh", "-c", "serve \"$1\"", "sh", "{a}"}, values).back(), "x {b}; y");
}

TEST(ServerCommand, KnowsItsSecrets) {
  EXPECT_EQ(
      secrets_of_command(Strings{"env", "HF_TOKEN=one", "serve", "--api-key", "t wo", "--hf-token=three",
                                 "--max-num-batched-tokens", "512", "serve --api-key 'four'"}),
      (Strings{"one", "t wo", "three", "four"}));
}

TEST(Rounds, KeepAServersPointsTogetherAndAlternate) {
  const std::vector<Recipe> recipes{
      {.command = {"a"}}, {.command = {"b"}}, {.command = {"a"}}, {.command = {"b"}}};
  EXPECT_EQ(order_of_round(recipes, 0), (std::vector<std::size_t>{0, 2, 1, 3}));
  EXPECT_EQ(order_of_round(recipes, 1), (std::vector<std::size_t>{3, 1, 2, 0}));
}

TEST(FolderNames, ArePlain) {
  EXPECT_EQ(folder_name(3, std::vector<RunLabel>{{"case", "a b"}, {"model", "../$(x)/y"}}),
            "003-a-b_model=..-x-y");
  EXPECT_EQ(folder_name(1, std::vector<RunLabel>{{"model", std::string(999, 'm')}}).size(), 100);
}

report::StudyRow row_at(std::string workload, double speed, double tokens, std::int64_t gpus,
                        bool meets = true) {
  report::Reading reading{
      .gpus = gpus,
      .figures = {{report::user_speed, {speed}}, {{.metric = Metric::output_tokens_per_sec}, {tokens}}},
      .targets = {{.target = expr::parse_target("ttft.p95 < 1s"), .value = meets ? 0.5 : 2}}};
  return {.workload = std::move(workload), .readings = {reading}};
}

TEST(ParetoFront, IsOfSoundPointsOfOneWorkloadForEachGpu) {
  std::vector<report::StudyRow> rows{row_at("a", 100, 100, 1),       row_at("a", 50, 400, 1),
                                     row_at("a", 50, 600, 2),        row_at("a", 200, 900, 1),
                                     row_at("a", 10, 800, 1, false), row_at("b", 5, 5, 1)};
  rows[3].readings.push_back(rows[3].readings.front());
  rows[3].readings.back().invalid_by = {"client_limited"};
  const report::StudyTable table = report::conclude(rows);
  std::vector<bool> on_front;
  on_front.reserve(rows.size());
  for (const report::StudyRow& row : table.rows) on_front.push_back(row.on_front);
  EXPECT_EQ(on_front, (std::vector{true, true, false, false, true, true}));
  EXPECT_EQ(table.best->row, 1);
  EXPECT_EQ(table.winners.back().row, 5);
}

}  // namespace
}  // namespace inferometer::study
