#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "report/rebuild.hpp"
#include "report/run_output.hpp"
#include "support/records.hpp"
#include "support/temp_folder.hpp"

namespace inferometer::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using testing::HasSubstr;
using testing::Not;
using enum TurnState;

std::string content_of(const fs::path& path) { return read_file(path, std::size_t{1} << 30U); }

RunInfo session_run() {
  RunInfo info{.anchor = WallTime{1000s}, .model = "m", .streaming = true, .has_sessions = true};
  info.load.type = LoadType::trace_session_replay;
  info.load.stages = {{.sessions = SessionStagePlan{.concurrent = 2, .timeout = 4s}}};
  info.report.sessions.per_session = true;
  info.report.per_request = true;
  return info;
}

Record as_turn(Record record, std::uint64_t session, std::uint32_t turn, std::string agent = "planner") {
  record.turn = TurnInfo{.session = session, .session_id = "s:" + std::to_string(session), .turn = turn};
  record.turn->labels = {{"agent", std::move(agent)}};
  return record;
}

Record reply(Duration start, Duration ttft, std::int64_t prompt, std::optional<std::int64_t> cached) {
  Record record = streamed_reply(start, {{ttft, 1}, {ttft + 10ms, 1}}, 500ms);
  record.usage.prompt_tokens = prompt;
  record.usage.cached_tokens = cached;
  return record;
}

SessionRecord ended(std::uint64_t number, Outcome outcome, Duration start, Duration end,
                    std::vector<TurnState> turns) {
  SessionRecord session{.number = number, .outcome = outcome, .start = start, .end = end};
  session.id = "s:" + std::to_string(number);
  session.turns = std::move(turns);
  return session;
}

// One session succeeds, one fails, one is cut off by the timeout, one cannot be built and one never starts.
void play_sessions(RunOutput& output) {
  output.add(as_turn(reply(0s, 100ms, 100, 0), 0, 0));
  output.add(as_turn(reply(0s, 300ms, 100, std::nullopt), 1, 0));
  output.add(as_turn(reply(1s, 50ms, 300, 999), 0, 1, "<b>\x1b[2J"));
  output.add(ended(0, Outcome::success, 0s, 2s, {completed, completed}));
  output.add(as_turn(failed_request(500ms, 500ms, "HTTP Error 500", "boom"), 1, 1));
  SessionRecord broken = ended(1, Outcome::failure, 0s, 1s, {completed, failed, skipped, skipped});
  broken.error = RequestError{"HTTP Error 500", "boom"};
  broken.recorded_substitutions = {"event_000_a"};
  output.add(broken);
  output.add(as_turn({.outcome = Outcome::cancelled, .due = 1s, .start = 1s, .end = 4s}, 2, 0));
  output.add(ended(2, Outcome::cancelled, 1s, 4s, {cancelled, skipped}));
  SessionRecord unbuilt = ended(3, Outcome::failure, 2s, 2s, {});
  unbuilt.started = false;
  unbuilt.error = RequestError{"SessionReplayError", "no calls"};
  output.add(unbuilt);
  SessionRecord waiting = ended(4, Outcome::cancelled, 4s, 4s, {skipped});
  waiting.started = false;
  output.add(waiting);
  output.end_stage({.status = Status::timed_out, .end = 4s, .threads = 1, .peak_sessions = 2});
}

class SessionReports : public testing::Test {
 protected:
  void run(const RunInfo& info, const std::function<void(RunOutput&)>& script) {
    RunOutput output{info, {.folder = live.string()}};
    script(output);
    testing::internal::CaptureStdout();
    output.finish(printer(false));
    console = testing::internal::GetCapturedStdout();
  }

  void rebuild_from(const fs::path& from, const ReportChanges& changes = {}) const {
    const RunFolder source = find_runs(from).at(0);
    testing::internal::CaptureStdout();
    EXPECT_TRUE(rebuild(source, read_run(source, changes), {.out = again}));
    testing::internal::GetCapturedStdout();
  }

  static Json file(const fs::path& in, const std::string& name) {
    return Json::parse(content_of(in / (name + "_lifecycle_metrics.json")));
  }

  TempFolder folder;
  fs::path live = folder.path() / "live", again = folder.path() / "again";
  std::string console;
};

void expect_members(const Json& found, const char* expected) {
  const Json members = Json::parse(expected);
  for (const auto& item : members.items()) EXPECT_EQ(found.at(item.key()), item.value()) << item.key();
}

TEST_F(SessionReports, CountEverySessionAndPlannedTurnWhateverItsOutcome) {
  run(session_run(), play_sessions);
  const Json stage = file(live, "stage_0_session");
  expect_members(
      stage["stage_metadata"],
      R"({"status": "TIMED_OUT", "timeout_configured": 4, "concurrent_sessions": 2, "session_rate": null})");
  expect_members(stage, R"({"num_sessions": 5, "num_sessions_succeeded": 1, "num_sessions_failed": 2,
      "num_sessions_cancelled": 2, "num_sessions_not_started": 2, "num_sessions_unrecorded": 0,
      "total_events": 9, "total_events_completed": 3, "total_events_failed": 1, "total_events_cancelled": 5,
      "total_events_skipped": 4, "sessions_per_second": 0.5, "sessions_with_cache_info": 1,
      "kv_cache_hit_percent": 75, "total_recorded_substitutions": {"count": 1, "messages": [
        {"message": "substitutions=1 event_ids=['event_000_a']", "session_ids": ["s:1"]}]}})");
  expect_members(stage["session_duration_sec"], R"({"min": 1, "median": 2, "max": 3})");
  expect_members(stage["succeeded_session_duration_sec"], R"({"min": 2, "max": 2})");
  EXPECT_THAT(console, HasSubstr("5: 1 succeeded, 2 failed (66.7%), 2 cancelled"));
  EXPECT_THAT(console, HasSubstr("9 planned: 3 completed, 1 failed, 1 cut off, 4 never sent"));

  const Json sessions = file(live, "per_session");
  ASSERT_EQ(sessions.size(), 5);
  expect_members(sessions[0], R"({"start_time": 1000, "end_time": 1002, "success": true, "error": null,
      "total_input_tokens": 400, "total_output_tokens": 4, "total_cached_tokens": 300})");
  expect_members(sessions[1], R"({"num_events_cancelled": 2, "n_recorded_substitutions": 1,
      "total_cached_tokens": null, "error": {"error_type": "HTTP Error 500", "error_msg": "boom"}})");
  expect_members(sessions[4], R"({"duration_sec": null, "success": false, "outcome": "cancelled"})");
}

TEST_F(SessionReports, BreakRequestsDownByTurnAndByLabel) {
  run(session_run(), play_sessions);
  const Json summary = file(live, "summary_session");
  ASSERT_EQ(summary["by_turn"].size(), 2);
  expect_members(summary["by_turn"][0], R"({"turn": 1, "count": 3, "cancelled": 1, "kv_cache_hit_percent": 0,
      "requests_with_cache_info": 1})");
  EXPECT_EQ(summary["by_turn"][0]["time_to_first_token"]["mean"], 0.2);
  expect_members(summary["by_turn"][1], R"({"turn": 2, "failures": 1, "kv_cache_hit_percent": 100})");
  expect_members(summary["by_label"][1], R"({"name": "agent", "value": "planner", "count": 4})");
  EXPECT_THAT(console, Not(HasSubstr("\x1b")));
  EXPECT_THAT(content_of(live / "report.html"), HasSubstr("&lt;b&gt;"));
}

TEST_F(SessionReports, NameTheSessionInTheReportsOnRequests) {
  run(session_run(), play_sessions);
  const Json stage = file(live, "stage_0");
  EXPECT_EQ(stage["load_summary"]["concurrency"], 2);
  expect_members(stage["failures"]["by_label"]["500 - Internal Server Error"],
                 R"({"messages": [{"message": "boom", "session_ids": ["s:1"]}]})");
  expect_members(
      file(live, "per_request")[3]["info"],
      R"({"extra_info": {"user_session": "s:1", "chat_round": 2}, "labels": {"agent": "planner"}})");
}

TEST_F(SessionReports, AreRebuiltByteForByte) {
  run(session_run(), play_sessions);
  rebuild_from(live);
  for (const std::string& name : names_in(again))
    EXPECT_EQ(content_of(again / name), content_of(live / name)) << name;
  EXPECT_EQ(names_in(again).size() + 2, names_in(live).size());
}

TEST_F(SessionReports, AWindowHoldsTheSessionsThatEndedInItWithAllTheirTokens) {
  run(session_run(), play_sessions);
  rebuild_from(live, [](RunInfo& info) { info.report.window = TimeWindow{1200ms, 3s}; });
  EXPECT_EQ(file(again, "summary_session")["num_sessions"], 2);
  EXPECT_EQ(file(again, "per_session")[0]["total_input_tokens"], 400);
}

TEST_F(SessionReports, StayBoundedAndShowSessionsThatAKillLeftOpen) {
  run(session_run(), [](RunOutput& output) {
    for (std::uint32_t turn = 0; turn < 600; ++turn)
      output.add(as_turn(reply(turn * 1s, 1ms, 10, 5), 0, turn, std::to_string(turn)));
  });
  const Json summary = file(live, "summary_session");
  expect_members(summary, R"({"num_sessions": 0, "num_sessions_unrecorded": 1, "labels_left_out": 400})");
  ASSERT_EQ(summary["by_turn"].size(), 131);
  expect_members(summary["by_turn"][129], R"({"turn": 257, "last_turn": 512, "count": 256})");
  EXPECT_THAT(console, HasSubstr("\n513-600 "));
}

TEST_F(SessionReports, FollowTheirSwitches) {
  RunInfo info = session_run();
  info.report.sessions = {false, false, false};
  run(info, play_sessions);
  EXPECT_THAT(names_in(live), testing::Each(Not(HasSubstr("session"))));
}

}  // namespace
}  // namespace inferometer::report
