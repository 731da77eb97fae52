#include <gmock/gmock.h>

#include "report/analysis/plots.hpp"
#include "report/exports/csv.hpp"
#include "report/html/page.hpp"
#include "report/tally.hpp"
#include "support/records.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;
using testing::HasSubstr;
using testing::Not;

TEST(Csv, TextIsNeverAFormula) {
  const std::vector<std::pair<std::string, std::string>> cases{{"", ""},
                                                               {"a-b, \"c\"", R"("a-b, ""c""")"},
                                                               {"=1+1", R"("'=1+1")"},
                                                               {"  @x", R"("'  @x")"},
                                                               {"-1", R"("'-1")"},
                                                               {"\uFF1D1", "\"'\uFF1D1\""},
                                                               {"a;+1; b", R"("a;'+1; b")"}};
  for (const auto& [text, cell] : cases) EXPECT_EQ(csv_text(text), cell);
  EXPECT_EQ(csv_text("\t=1\r\n=2").find_first_of("\t\r\n"), std::string::npos);
}

// 10 requests a second arrive, but only 5 end.
TEST(Window, GivesTheRateAtWhichRequestsEndedInIt) {
  const RunInfo info{.load = {.stages = {{.rate = 10}}}, .report = {.window = TimeWindow{4s, 8s}}};
  Tally tally{info};
  for (int i = 0; i < 100; ++i) tally.add(streamed_reply(i * 100ms, {{100ms}}, 199ms + i * 100ms));
  const metrics::Figures figures = tally.sections().summary.figures;
  EXPECT_EQ(figures.counts[Count::successes], 20);
  EXPECT_NEAR(figures.windows.all, 4, 0.002);
  EXPECT_EQ(tally.record_counts().at(0), 100);
}

// Stage 0 is ten replies in its first second, and one that stalls until 6 s. Stage 1 is a stall from 7 to 9
// s.
RunSections stalling_run(TimeWindow window) {
  const RunInfo info{.load = {.stages = {{.rate = 10}, {.rate = 10}}}, .report = {.window = window}};
  Tally tally{info};
  for (int i = 0; i < 10; ++i) tally.add(streamed_reply(i * 100ms, {{50ms}}, 99ms));
  tally.add(streamed_reply(1s, {{50ms}}, 5s));
  Record last = streamed_reply(7s, {{50ms}}, 2s);
  last.id.stage = 1;
  tally.add(last);
  return tally.sections();
}

TEST(Window, SpansItsOverlapWithEachStageThoughNothingEndsThere) {
  const metrics::Figures stalled = stalling_run({500ms, 4s}).summary.figures;
  EXPECT_EQ(stalled.counts[Count::successes], 5);
  EXPECT_DOUBLE_EQ(stalled.windows.all, 3.5);
  EXPECT_DOUBLE_EQ(stalled.windows.successes, 3.5);
  EXPECT_NEAR(stalled.windows.busy, 5 * 0.099 + 3, 1e-9);
  EXPECT_EQ(stalled.windows.last_end, 4);

  const RunSections both = stalling_run({500ms, 8s});
  EXPECT_EQ(both.stages.size(), 1);
  EXPECT_DOUBLE_EQ(both.summary.figures.windows.all, 5.5 + 1);
  EXPECT_DOUBLE_EQ(both.summary.figures.windows.pauses, 1);

  const metrics::Windows late = stalling_run({6500ms, 20s}).summary.figures.windows;
  EXPECT_EQ(late.first_start, 7);
  EXPECT_EQ(late.all, 2);
}

TEST(Page, HasABoundedSize) {
  constexpr std::uint32_t stages = 400;
  const std::string hostile(5000, '<');
  RunInfo info{.model = hostile, .workload = hostile, .config_yaml = std::string(1'000'000, 'x')};
  info.load.stages.assign(stages, {.rate = 1});
  Tally tally{info};
  for (std::uint32_t i = 0; i < 20'000; ++i) {
    const std::string number = std::to_string(i % 300);
    Record record = i % 20 == 0 ? failed_request(i * 1h, 1s, "kind " + number, std::to_string(i) + hostile)
                                : streamed_reply(i * 1h, {{1ms * i}, {2ms * i, i}}, 3ms * i);
    if (i < 300) record.tags.label = number + hostile;
    tally.add(in_stage(i * stages / 20'000, record));
  }
  const std::string page = html::run_page(info, tally.sections());
  EXPECT_LT(page.size(), 1'000'000);
  EXPECT_THAT(page, HasSubstr("The JSON reports have 200 more rows."));
}

TEST(Page, OfARunWithoutRecordsSaysSo) {
  const RunInfo info{.load = {.stages = {{.rate = 1}}}};
  const std::string page = html::run_page(info, Tally{info}.sections());
  EXPECT_THAT(page, HasSubstr("Invalid: no request succeeded"));
  EXPECT_THAT(page, Not(HasSubstr("<canvas")));
}

TEST(Plots, ReadOlderKeysAndLeaveOutEmptyPanels) {
  const PlotLine line{
      parse_stage_point(R"({"load_summary": {"achieved_rate": 2, "concurrency": 0}, "successes": {
      "latency": {"time_to_first_token": null, "inter_token_latency": {"mean": 0.25}},
      "goodput_metrics": {"request_goodput_rate": 1.5}}})")};
  const std::vector<Plot> plots = plots_of({&line, 1}, false);
  ASSERT_EQ(plots.size(), 2);
  EXPECT_EQ(plots[0].file, "latency_vs_qps.png");
  EXPECT_THAT(plots[0].script, testing::AllOf(HasSubstr("size 700,600"), HasSubstr("\n2 250\ne\n")));
  EXPECT_THAT(plots[1].script, HasSubstr("\n2 1.5\ne\n"));
}

TEST(Plots, OverlayByMetricAndSortByX) {
  const std::vector<PlotLine> lines{{{.rate = 1, .itl = 5}},
                                    {{.rate = 3, .ttft = 9}, {.rate = 2, .ttft = 8}}};
  const std::string script = plots_of(lines, true).at(0).script;
  const std::string first_panel = script.substr(0, script.find("Inter-Token"));
  EXPECT_THAT(first_panel, HasSubstr("title 'Report 2'\n2 8\n3 9\ne\n"));
  EXPECT_THAT(first_panel, Not(HasSubstr("Report 1")));
}

}  // namespace
}  // namespace inferometer::report
