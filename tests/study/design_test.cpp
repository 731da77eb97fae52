#include "study/grid/design.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "report/studies/summary.hpp"
#include "report/studies/table.hpp"
#include "study/grid/server_command.hpp"
#include "study/grid/server_secrets.hpp"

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

TEST(ServerCommand, KnowsSecretsInListsJsonHeadersUrlsAndScripts) {
  EXPECT_EQ(
      secrets_of_command(Strings{"serve", "--api-key", "one", "two", "--admin-token", "three", "model"}),
      (Strings{"one", "two", "three"}));
  EXPECT_EQ(secrets_of_command(Strings{R"({"n": 1, "api_key": "one", "a": {"api_keys": ["two", "three"]}})",
                                       "redis://u:fo%40ur@host/0", "Authorization: Bearer five",
                                       "http://auth:80/?api_key=six&n=1"}),
            (Strings{"one", "two", "three", "fo%40ur", "fo@ur", "five", "six"}));
  EXPECT_EQ(secrets_of_command(
                Strings{"sh", "-c", R"(HF_TOKEN=c serve --api-key a 'b b' && run "{\"password\":\"d\"}")"}),
            (Strings{"a", "b b", "c", "d"}));
}

TEST(ServerCommand, KeepsSettingsThatAreNamedLikeSecrets) {
  const Strings command{"serve",
                        "--time-to-first-token",
                        "10ms",
                        "--max-num-batched-tokens",
                        "512",
                        "--tokenizer",
                        "org/model",
                        "--seed-token=7",
                        "--image-token",
                        "<image>",
                        "--allow-credentials",
                        "model",
                        R"({"eos_token": "END"})"};
  EXPECT_EQ(secrets_of_command(command), Strings{});
  EXPECT_EQ(without_credentials(command), command);
  EXPECT_EQ(without_credentials(Strings{"serve", "--hf-token", "512", "--n=512", "--sort-key", "length"}),
            (Strings{"serve", "--hf-token", "[redacted]", "--n=512", "--sort-key", "length"}));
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
  EXPECT_EQ(table.winners.front().row, 1);
  EXPECT_EQ(table.winners.back().row, 5);
}

report::StudyRow case_at(const std::string& name, const std::string& length, metrics::Estimate tokens) {
  report::StudyRow row = row_at("input-len=" + length, 10, 0, 1, tokens.value > 0);
  row.readings.front().figures.back().second = tokens;
  row.values = {{"case", name}, {"input-len", length}};
  row.curve = name + length;
  return row;
}

std::string headline_of(std::vector<report::StudyRow> rows) {
  return report::study_headline(report::conclude(std::move(rows))).text;
}

TEST(StudyHeadline, CallsOnlyASmallLeadClose) {
  const auto ending = [](metrics::Estimate other) {
    const std::string text = headline_of({case_at("a", "8", {844}), case_at("b", "8", other)});
    return text.substr(text.find("each user"));
  };
  EXPECT_EQ(ending({177}), "each user.");
  EXPECT_EQ(ending({830}), "each user; b, input-len=8 is too close to tell apart.");
  EXPECT_EQ(ending({500, 100, 900}), "each user; b, input-len=8 is behind, but within the noise.");
}

TEST(StudyHeadline, NamesTheBestCaseOfEachWorkload) {
  std::vector rows{case_at("a", "8", {900}), case_at("b", "8", {500}), case_at("a", "64", {90}),
                   case_at("b", "64", {50})};
  EXPECT_EQ(headline_of(rows), "The best within the targets is a for each of the 2 workloads.");
  rows.back() = case_at("b", "64", {200});
  rows.push_back(case_at("a", "512", {0}));
  EXPECT_EQ(headline_of(rows),
            "The best within the targets is a for input-len=8; b for input-len=64; no point meets them for "
            "input-len=512.");
}

}  // namespace
}  // namespace inferometer::study
