#include "report/run_output.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>

#include "report/console.hpp"
#include "report/layout.hpp"
#include "report/rebuild.hpp"
#include "report/tally.hpp"
#include "support/errors.hpp"
#include "support/records.hpp"
#include "support/temp_folder.hpp"

namespace inferometer::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string text_of(const fs::path& path) { return read_file(path, std::size_t{1} << 30U); }
Json json_of(const fs::path& path) { return Json::parse(text_of(path)); }

std::string printed_by(auto&& action) {
  testing::internal::CaptureStdout();
  action();
  return testing::internal::GetCapturedStdout();
}

RunInfo two_stages() {
  return {.model = "m",
          .streaming = true,
          .load = {.stages = {{.rate = 2, .duration = 1s}, {.rate = 4, .duration = 1s}}},
          .report = {.per_request = true, .goodput = {1s, 1s, 1s, 1s, 1s}},
          .config_yaml = "load: {}\n"};
}

// Stage 0 spans 1 s with a success and a failure; after 9 s, stage 1 spans 1 s with a success.
void play_first_stage(RunOutput& output) {
  Record reply = streamed_reply(0s, {{100ms, 1}, {160ms, 2}, {190ms, 1}}, 200ms);
  reply.bodies = {"{}", "data: x", R"({"prompt_tokens": 10, "completion_tokens": 4})", {"a", "b", "c"}};
  output.add(reply);
  output.add(failed_request(500ms, 500ms, "HTTP Error 429", "slow \xFF\x1b[2J down"));
  output.end_stage({.stage = 0, .end = 1s, .cpu = 250ms, .threads = 2});
}

std::string play(const RunInfo& info, const StoragePlan& storage, bool terminal = false) {
  RunOutput output{info, storage};
  play_first_stage(output);
  output.add(in_stage(1, streamed_reply(10s, {{300ms, 1}, {400ms, 1}}, 1s)));
  output.end_stage({.stage = 1, .start = 10s, .end = 11s, .cpu = 750ms, .threads = 2});
  return printed_by([&] { EXPECT_FALSE(output.finish(printer(terminal)).lost_output); });
}

std::string rebuilt(const fs::path& from, const fs::path& to) {
  return printed_by([&] {
    const RunFolder source = find_runs(from).at(0);
    EXPECT_TRUE(rebuild(source, read_run(source), {.out = to}));
  });
}

// Ours may have more keys after theirs, but not in a Stats object.
void expect_same_keys(const Json& theirs, const Json& ours, const std::string& path) {
  if (!theirs.is_object()) return;
  ASSERT_TRUE(ours.is_object()) << path;
  ASSERT_TRUE(theirs.contains("mean") ? ours.size() == theirs.size() : ours.size() >= theirs.size()) << path;
  auto mine = ours.begin();
  for (const auto& item : theirs.items()) {
    ASSERT_EQ(mine.key(), item.key()) << path;
    expect_same_keys(item.value(), *mine++, path + "." + item.key());
  }
}

class Reports : public testing::Test {
 protected:
  TempFolder temp;
  fs::path run = temp.path() / "run";
  fs::path copy = temp.path() / "copy";
};

TEST_F(Reports, HaveInferencePerfsKeysInItsOrder) {
  play(two_stages(), {run});
  const fs::path theirs = "tests/fixtures/inference-perf-0.7.0";
  for (const std::string& name : {std::string{summary_file}, stage_file(0)}) {
    expect_same_keys(json_of(theirs / name), json_of(run / name), name);
  }
  const Json requests = json_of(run / per_request_file);
  expect_same_keys(json_of(theirs / per_request_file).front(), requests.at(0), "success");
  expect_same_keys(json_of(theirs / per_request_file).at(2), requests.at(1), "failure");
  EXPECT_EQ(requests[0]["info"]["response_metrics"]["output_token_times"], (Json{0.1, 0.16, 0.16, 0.19}));
}

TEST_F(Reports, SummaryLeavesOutThePause) {
  play(two_stages(), {run});
  const Json summary = json_of(run / summary_file).flatten();
  const std::vector<std::pair<std::string, Json>> expected{
      {"/status", "completed"},
      {"/benchmark_time_seconds", 2},
      {"/window/pause_seconds", 9},
      {"/load_summary/arrival", "scaled"},
      {"/successes/throughput/requests_per_sec", 1},
      {"/successes/throughput/total_tokens_per_sec", 13},
      {"/successes/latency/time_to_first_token/median", 0.2},
      {"/successes/goodput_metrics/goodput_percentage", 100},
      {"/successes/goodput_metrics/request_goodput", 2 / 1.2},
      {"/successes/goodput_metrics/all_attempts/goodput_percentage", 200.0 / 3},
      {"/successes/goodput_metrics/all_attempts/request_goodput", 1},
      {"/successes/token_counts/output_len/from_server", 2},
      {"/samples/inter_token_latency/count", 4},
      {"/client/cpu_cores", 0.5}};
  for (const auto& [key, value] : expected) EXPECT_EQ(summary.at(key), value) << key;
}

TEST_F(Reports, AClosedLoopHasNoRequestedRate) {
  play({.load = {.type = LoadType::concurrent, .stages = {{.concurrency = 8}, {.concurrency = 9}}}}, {run});
  const Json load = json_of(run / stage_file(0))["load_summary"];
  EXPECT_TRUE(load.at("requested_rate").is_null());
  EXPECT_EQ(load.at("concurrency"), 8);
  EXPECT_EQ(load.at("achieved_rate"), 2);
}

TEST_F(Reports, AreRebuiltByteForByteUnderTheirPrefix) {
  const std::string live = play(two_stages(), {run, "a-"});
  const std::string again = rebuilt(run, copy);
  EXPECT_EQ(live.substr(0, live.rfind("Reports")), again.substr(0, again.rfind("Reports")));
  EXPECT_EQ(std::distance(fs::directory_iterator{copy}, {}), 9);
  for (const auto& file : fs::directory_iterator{copy}) {
    EXPECT_THAT(file.path().filename().string(), testing::StartsWith("a-"));
    EXPECT_EQ(text_of(file), text_of(run / file.path().filename())) << file;
  }
}

TEST_F(Reports, OfAKilledRunSayInterrupted) {
  RunOutput output{two_stages(), {run}};
  play_first_stage(output);
  output.add(in_stage(1, streamed_reply(10s, {}, 1s)));
  output.flush();
  output.add(in_stage(1, streamed_reply(11s, {}, 1s)));
  EXPECT_THAT(rebuilt(run, copy), HasSubstr("interrupted: these results cover only part"));
  EXPECT_EQ(text_of(copy / stage_file(0)), text_of(run / stage_file(0)));
  const Json stage = json_of(copy / stage_file(1));
  EXPECT_EQ(stage["status"], "interrupted");
  EXPECT_EQ(stage["load_summary"]["count"], 1);
  EXPECT_EQ(stage["validity"]["verdict"], "invalid");
  EXPECT_TRUE(stage["client"].at("cpu_seconds").is_null());
}

TEST_F(Reports, OfALogThatLostRecordsAreNotCompleted) {
  play(two_stages(), {run});
  fs::resize_file(run / log_file, fs::file_size(run / log_file) - 20);
  rebuilt(run, copy);
  EXPECT_EQ(json_of(copy / summary_file)["status"], "interrupted");
  EXPECT_THAT(json_of(copy / summary_file)["validity"].dump(), HasSubstr(R"("code":"cut_short")"));
}

TEST_F(Reports, AreRebuiltFromFormatVersion1) {
  rebuilt("tests/fixtures/run-v1", copy);
  const Json summary = json_of(copy / summary_file);
  EXPECT_EQ(summary["status"], "interrupted");
  EXPECT_EQ(summary["load_summary"]["cancelled"], 1);
  EXPECT_EQ(summary["successes"]["latency"]["time_per_output_token"]["mean"], 0.03);
  EXPECT_EQ(summary["successes"]["prompt_tokens"]["uncached"], 8);
  EXPECT_EQ(summary["successes"]["token_count_mismatches"], 1);
  EXPECT_EQ(summary["successes"]["goodput_metrics"]["ttft_attainment_percentage"], 100);
  EXPECT_EQ(summary["failures"]["by_label"]["429 - Rate Limit"]["messages"][0]["message"], "slow down");
  EXPECT_EQ(summary["warmup"]["sent"], 1);
  EXPECT_EQ(summary["load_summary"]["peak_in_flight"], 1);
  EXPECT_EQ(summary["load_summary"]["retries"], 2);
  EXPECT_EQ(summary["workload"]["repeated_prompts"]["count"], 1);
  EXPECT_EQ(json_of(copy / "adapter_alpha_lifecycle_metrics.json")["successes"]["image"]["pixels"]["max"], 8);
  EXPECT_EQ(summary["client"]["tls_time"]["max"], 0.003);
  EXPECT_EQ(json_of(copy / per_request_file)[2]["error"]["error_type"], "CancelledError");
}

TEST_F(Reports, OfAnEarlierRunAreMovedAside) {
  play(two_stages(), {run});
  play(two_stages(), {run, "other-"});
  const std::string first = text_of(run / stage_file(1));
  temp.write("run/notes.txt", "mine");
  const RunOutput second{two_stages(), {run}};
  EXPECT_EQ(text_of(run / "earlier-1" / stage_file(1)), first);
  EXPECT_EQ(std::distance(fs::directory_iterator{run / "earlier-1"}, {}), 11);
  EXPECT_FALSE(fs::exists(run / stage_file(1)));
  EXPECT_TRUE(fs::exists(run / "notes.txt"));
  EXPECT_EQ(find_runs(run).size(), 2);
}

TEST_F(Reports, NeedAFolderOfTheirOwnBeforeTheLoad) {
  const RunOutput first{two_stages(), {run}};
  EXPECT_THAT(error_from([&] { RunOutput{two_stages(), {run}}; }), HasSubstr("another run is writing"));
  EXPECT_THAT(error_from([&] { RunOutput{two_stages(), {run / run_file / "x"}}; }),
              HasSubstr("cannot create"));
  EXPECT_THAT(error_from([&] { find_runs(temp.path()); }), HasSubstr("holds no run.json"));
}

TEST_F(Reports, AWriteErrorLosesNoFigures) {
  RunOutput output{two_stages(), {run}};
  rlimit normal{};
  ::getrlimit(RLIMIT_FSIZE, &normal);
  const rlimit full{.rlim_cur = 0, .rlim_max = normal.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &full);
  play_first_stage(output);
  ::setrlimit(RLIMIT_FSIZE, &normal);
  static_cast<void>(std::signal(SIGXFSZ, handler));

  EXPECT_TRUE(output.lost_output());
  output.add(in_stage(1, streamed_reply(10s, {}, 1s)));
  RunOutcome outcome;
  EXPECT_THAT(printed_by([&] { outcome = output.finish(printer(false)); }),
              HasSubstr("(incomplete: a write failed)"));
  EXPECT_TRUE(outcome.lost_output);
  EXPECT_EQ(outcome.successes, 2);
  EXPECT_EQ(json_of(run / summary_file)["load_summary"]["count"], 3);
  EXPECT_FALSE(fs::exists(run / per_request_file));
}

TEST_F(Reports, FollowTheirSwitches) {
  RunInfo info = two_stages();
  info.report = {.per_stage = false, .percentiles = {12.5, 12.5}};
  const std::string printed = play(info, {run});
  EXPECT_FALSE(fs::exists(run / stage_file(0)));
  EXPECT_FALSE(fs::exists(run / per_request_file));
  EXPECT_THAT(printed, Not(HasSubstr("START_STAGE")));
  EXPECT_EQ(json_of(run / summary_file)["successes"]["output_len"].dump(),
            R"({"mean":3.0,"min":2.0,"max":4.0,"p12.5":2.25})");
  EXPECT_THAT(printed, ContainsRegex(R"(\(TTFT\) +200.0 +200.0 +~290.0 +~298.0 +300.0 +2)"));
}

TEST_F(Reports, ArePrintedBetweenMarkersOnlyOffATerminal) {
  const std::string printed = play(two_stages(), {run});
  EXPECT_THAT(printed, testing::StartsWith("=== START_SUMMARY ===\n" + text_of(run / summary_file) +
                                           "=== END_SUMMARY ===\n=== START_STAGE_0 ===\n"));
  EXPECT_THAT(printed, Not(HasSubstr("\x1b")));
  EXPECT_THAT(play(two_stages(), {}, true), testing::AllOf(Not(HasSubstr("===")), HasSubstr("not saved")));
}

std::string play_records(const RunInfo& info, const fs::path& folder, const std::vector<Record>& records) {
  RunOutput output{info, {folder}};
  for (const Record& record : records) output.add(record);
  output.end_stage({.stage = 0, .end = 1s, .peak_in_flight = 3});
  output.end_stage({.stage = 1, .end = 1s, .peak_in_flight = 2});
  return printed_by([&] { EXPECT_FALSE(output.finish(printer(false)).lost_output); });
}

Record tagged(Tags tags, Record record = streamed_reply(0s, {{100ms, 1}}, 1s)) {
  record.tags = std::move(tags);
  return record;
}

void expect_values(const fs::path& file, const std::vector<std::pair<std::string, Json>>& expected) {
  const Json found = json_of(file).flatten();
  for (const auto& [key, value] : expected) EXPECT_EQ(found.at(key), value) << file << key;
}

TEST_F(Reports, LeaveTheWarmUpOutWheneverItArrives) {
  RunInfo info = two_stages();
  info.load.warmup = WarmupPlan{};
  play(info, {copy});
  Record warm = tagged({.adapter = "a"}, failed_request(-5s, 60s, "TimeoutError", ""));
  warm.id.phase = Phase::warmup;
  RunOutput output{info, {run}};
  output.add(warm);
  play_first_stage(output);
  output.add(warm);
  output.add(in_stage(1, streamed_reply(10s, {{300ms, 1}, {400ms, 1}}, 1s)));
  output.end_stage({.stage = 1, .start = 10s, .end = 11s, .cpu = 750ms, .threads = 2});
  output.add(warm);
  EXPECT_THAT(printed_by([&] { output.finish(printer(false)); }),
              HasSubstr("3 sent, 3 failed; not measured"));
  Json expected = json_of(copy / summary_file);
  expected["warmup"] = {{"sent", 3}, {"failed", 3}, {"cancelled", 0}, {"salted", true}};
  EXPECT_EQ(json_of(run / summary_file), expected);
  EXPECT_EQ(text_of(run / per_request_file), text_of(copy / per_request_file));
  EXPECT_FALSE(fs::exists(run / "adapter_a_lifecycle_metrics.json"));
}

TEST_F(Reports, AreWrittenForEachAdapterLabelAndUrl) {
  RunInfo info = two_stages();
  info.urls = {"http://z", "http://y"};
  info.report.adapters.per_stage = true;
  info.report.csv = true;
  const std::string live =
      play_records(info, run,
                   {tagged({"chat", "a", "http://y"}), tagged({"chat", "b", "http://z"}),
                    tagged({"code", "a", "http://y"}, failed_request(0s, 1s, "ClientLimitError", "connect")),
                    tagged({"code", "a", "http://y"}), in_stage(1, tagged({"code", "a", "http://y"}))});
  expect_values(
      run / "adapter_a_lifecycle_metrics.json",
      {{"/successes/count", 3}, {"/failures/by_label/Client Limit/count", 1}, {"/group/adapter", "a"}});
  expect_values(run / "adapter_a_stage_0_lifecycle_metrics.json",
                {{"/load_summary/count", 3}, {"/load_summary/requested_rate", 1.5}});
  expect_values(run / "label_chat_lifecycle_metrics.json", {{"/load_summary/count", 2}});
  expect_values(run / "url_1_lifecycle_metrics.json",
                {{"/load_summary/count", 4}, {"/group/url", "http://y"}});
  expect_values(run / per_request_file, {{"/2/info/lora_adapter", "a"}, {"/2/info/labels/label", "code"}});
  EXPECT_FALSE(fs::exists(run / "label_chat_stage_0_lifecycle_metrics.json"));
  EXPECT_THAT(live, ContainsRegex("\nAdapter +Sent[^\n]*\na +4 "));
  EXPECT_THAT(live, HasSubstr("2.50 in flight on average, 3 at most"));
  rebuilt(run, copy);
  EXPECT_EQ(std::distance(fs::directory_iterator{copy}, {}), 20);
  EXPECT_THAT(text_of(run / "per_stage_metrics.csv"), ContainsRegex("\n1,[^\n]*\"a\""));
  for (const auto& file : fs::directory_iterator{copy})
    EXPECT_EQ(text_of(file), text_of(run / file.path().filename())) << file;
}

TEST_F(Reports, OfAnyNameStayApartAndInTheFolder) {
  RunInfo info = two_stages();
  info.report = {.summary = false, .per_stage = false, .adapters = {true, true}};
  const std::string long_name(400, 'x');
  std::vector<Record> records;
  for (const std::string& name : std::vector<std::string>{"a", "a_stage_0", "../../a", "a/b", "a%2Fb",
                                                          "\x1b[2J", long_name, long_name + "y"}) {
    records.push_back(tagged({.adapter = name}));
  }
  EXPECT_THAT(play_records(info, run, records), Not(HasSubstr("\x1b")));
  EXPECT_EQ(std::distance(fs::directory_iterator{run}, {}), 6 + 2 * 8);
  expect_values(run / "adapter_a%2Fb_lifecycle_metrics.json", {{"/group/adapter", "a/b"}});
}

TEST_F(Reports, CountMediaRepeatsAndSkippedRows) {
  Record plain = streamed_reply(0s, {{100ms, 1}}, 2s);
  plain.prompt_hash = 7;
  Record rich = plain;
  rich.media = {{MediaKind::image, 100, 4, 2},
                {MediaKind::image},
                {MediaKind::video, 900, 3, 3, 8},
                {.kind = MediaKind::audio, .bytes = 50, .seconds = 1.5}};
  rich.skipped_rows = {.bad = 2, .too_long = 1};
  const std::string printed = play_records(two_stages(), run, {rich, plain, in_stage(1, plain)});
  expect_values(run / stage_file(0), {{"/successes/image/count/mean", 1},
                                      {"/successes/image/pixels/mean", 8},
                                      {"/successes/image/aspect_ratio/max", 2},
                                      {"/successes/video/frames/min", 8},
                                      {"/successes/audio/seconds/mean", 1.5},
                                      {"/successes/throughput/images_per_sec", 1},
                                      {"/successes/throughput/audios_per_sec", 0.5},
                                      {"/workload/repeated_prompts/percentage", 50},
                                      {"/workload/skipped_rows/bad", 2}});
  expect_values(run / stage_file(1), {{"/workload/repeated_prompts/percentage", 100}});
  expect_values(run / per_request_file, {{"/0/info/request_metrics/image/count", 2},
                                         {"/0/info/request_metrics/image/instances/1/bytes", nullptr},
                                         {"/0/info/request_metrics/video/instances/0/frames", 8},
                                         {"/1/info/request_metrics/audio", nullptr}});
  EXPECT_THAT(printed, HasSubstr("2 of 3 prompts (66.7%) equal an earlier one"));
  EXPECT_THAT(printed, HasSubstr("dataset rows: 2 bad, 1 too long"));
}

TEST_F(Reports, HoldThePerRequestFieldsAskedFor) {
  RunInfo info = two_stages();
  info.report.per_request_fields = {.request = false, .response_chunks = false, .computed_metrics = true};
  play(info, {run});
  const Json requests = json_of(run / per_request_file);
  EXPECT_FALSE(requests[0].contains("request"));
  EXPECT_FALSE(requests[0].at("info").at("response_metrics").contains("response_chunks"));
  EXPECT_EQ(requests[0].at("computed_metrics").at("inter_token_latencies"), (Json{0.06, 0, 0.03}));
  EXPECT_EQ(requests[0].at("computed_metrics").at("time_per_output_token"), 0.03);
  EXPECT_FALSE(requests[1].contains("computed_metrics"));
  info.report.per_request_fields = {.response = false, .info = false};
  play(info, {copy});
  const Json bare = json_of(copy / per_request_file)[0];
  EXPECT_TRUE(bare.contains("request") && !bare.contains("response") && !bare.contains("info"));
}

TEST_F(Reports, LeaveTheUsersOwnConfigAlone) {
  fs::create_directory(run);
  temp.write("run/config.yaml", "mine");
  play(two_stages(), {run});
  EXPECT_FALSE(fs::exists(run / "earlier-1"));
  play(two_stages(), {run});
  EXPECT_EQ(text_of(run / config_file), "mine");
  EXPECT_EQ(text_of(run / spare_config_file), "load: {}\n");
  EXPECT_TRUE(fs::exists(run / "earlier-1" / spare_config_file));
}

TEST_F(Reports, LeaveASavedConfigAloneOnceTheUserHasEditedIt) {
  for (const char* edited : {"load: []\n", "load: {}\nserver: {}\n"}) {
    fs::remove_all(run);
    play(two_stages(), {run});
    temp.write("run/config.yaml", edited);
    play(two_stages(), {run});
    EXPECT_EQ(text_of(run / config_file), edited);
    EXPECT_EQ(text_of(run / spare_config_file), "load: {}\n");
  }
}

TEST_F(Reports, OfRunsInTheSameSecondGetAFolderEach) {
  RunInfo info = two_stages();
  info.config_yaml = "path: " + run.string();
  const StoragePlan storage{.folder = run, .timestamped = true};
  const RunOutput running{info, storage};
  play(info, storage);
  play(info, storage);
  EXPECT_EQ(text_of(temp.path() / "run-3" / config_file), info.config_yaml + "-3");
  EXPECT_TRUE(fs::exists(temp.path() / "run-2" / summary_file));
}

TEST(Console, FitsTheScreenWhateverTheText) {
  RunInfo info = two_stages();
  info.model = std::string(300, 'm');
  info.workload = "\x1b[31m" + std::string(150, 'w') + " words";
  Tally tally{info};
  tally.add(streamed_reply(0s, {{2000s, 1}, {9000s, 4'000'000}}, 9000s));
  tally.add(in_stage(1, failed_request(0s, 1s, "HTTP Error 500", std::string(900, '\n') + "x")));
  std::istringstream lines{console_text(info, tally.sections(), "out", false)};
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LE(line.size(), screen_width) << line;
    EXPECT_THAT(line, Not(HasSubstr("\x1b")));
  }
  EXPECT_THAT(lines.str(), HasSubstr("1 x 500 - Internal Server Error"));
}

TEST(Console, RoundsWithoutHidingAnything) {
  EXPECT_EQ(rounded(std::nullopt), "-");
  EXPECT_EQ(rounded(0.0421), "0.042");
  EXPECT_EQ(rounded(-999.96), "-1,000");
  EXPECT_EQ(share(1, 100'000), "<0.1%");
  EXPECT_EQ(share(99'999, 100'000), ">99.9%");
}

}  // namespace
}  // namespace inferometer::report
