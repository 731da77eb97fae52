#include "records/log.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <tuple>

#include "base/error.hpp"
#include "base/random.hpp"
#include "records/line_writer.hpp"
#include "records/record_line.hpp"
#include "records/run_file.hpp"
#include "support/errors.hpp"
#include "support/records.hpp"
#include "support/temp_folder.hpp"

namespace inferometer::records {
namespace {

using testing::HasSubstr;

auto fields_of(const Record& r) {
  return std::tie(r.id.phase, r.id.stage, r.id.index, r.outcome, r.due, r.start, r.sent, r.first_answer,
                  r.end, r.chunks, r.read_lag, r.kernel_timestamps, r.connect, r.request_bytes, r.max_tokens,
                  r.client_prompt_tokens, r.client_output_tokens, r.usage, r.finish_reason, r.error, r.bodies,
                  r.loop_lag, r.held, r.lacked_socket, r.cancelled_on_purpose, r.retries, r.resends, r.tags,
                  r.media, r.skipped_rows, r.prompt_hash, r.received, r.may_stop_early);
}

Record random_record(Rng rng) {
  const auto number = [&] { return static_cast<std::int64_t>(rng.next()); };
  const auto time = [&] { return Duration{number() / 64}; };
  const auto maybe = [&](auto value) { return rng.below(2) == 0 ? std::optional{value} : std::nullopt; };
  const auto text = [&] {
    using namespace std::string_view_literals;
    constexpr std::array pieces{"a"sv, R"(")"sv, R"(\)"sv, "\n"sv, "\0"sv, "\u00e9"sv, "\U0001F600"sv};
    std::string joined;
    for (auto n = rng.below(6); n > 0; --n) joined += pieces[rng.below(pieces.size())];
    return joined;
  };
  Record record{.id = {.stage = static_cast<std::uint32_t>(rng.next()), .index = rng.next()},
                .outcome = static_cast<Outcome>(rng.below(3)),
                .due = time(),
                .start = time(),
                .sent = maybe(time()),
                .first_answer = maybe(time()),
                .end = time(),
                .read_lag = time(),
                .kernel_timestamps = rng.below(2) == 0,
                .connect = maybe(ConnectTimes{time(), maybe(time())}),
                .request_bytes = number(),
                .max_tokens = number(),
                .client_prompt_tokens = maybe(number()),
                .client_output_tokens = maybe(number()),
                .usage = {maybe(number()), maybe(number()), maybe(number()), maybe(number())},
                .finish_reason = text(),
                .bodies = maybe(Bodies{text(), text(), text(), {text(), text()}})};
  for (auto n = rng.below(4); n > 0; --n) {
    record.chunks.push_back({time(), static_cast<std::uint32_t>(1 + rng.below(9))});
  }
  record.id.phase = static_cast<Phase>(rng.below(2));
  record.loop_lag = time();
  record.held = rng.below(2) == 0;
  record.lacked_socket = rng.below(2) == 0;
  record.cancelled_on_purpose = rng.below(2) == 0;
  record.retries = static_cast<std::uint32_t>(rng.below(3));
  record.resends = static_cast<std::uint32_t>(rng.below(3));
  record.tags = {text(), text(), text(), text()};
  record.request_id = text();
  record.reply_id = text();
  for (auto n = rng.below(3); n > 0; --n) {
    record.media.push_back({static_cast<MediaKind>(rng.below(3)), maybe(number()), maybe(number()),
                            maybe(number()), maybe(number()), maybe(rng.uniform())});
  }
  record.skipped_rows = {rng.below(2), rng.below(2), rng.below(2)};
  record.prompt_hash = maybe(rng.next());
  record.received = text();
  record.may_stop_early = rng.below(2) == 0;
  if (record.outcome == Outcome::failure) record.error = {text(), text()};
  return record;
}

std::string log_of(const std::vector<Record>& records, std::size_t records_per_frame) {
  const TempFolder folder;
  LogWriter writer{folder.path() / "log"};
  for (std::size_t i = 0; i < records.size(); ++i) {
    writer.add(records[i]);
    if ((i + 1) % records_per_frame == 0) writer.flush();
  }
  writer.flush();
  return read_file(folder.path() / "log", std::size_t{1} << 30U);
}

struct Parsed {
  std::vector<Record> records;
  LogSummary summary;
};

Parsed parse(std::string_view bytes, std::size_t step = 1000, std::size_t max_line = 1'000'000) {
  Parsed parsed;
  LogParser parser{"log", [&](const Record& record) { parsed.records.push_back(record); }, max_line};
  for (std::size_t at = 0; at < bytes.size(); at += step) parser.consume(bytes.substr(at, step));
  parsed.summary = parser.finish();
  return parsed;
}

// A space at its end sends a line to the JSON parser, lists and all.
TEST(RecordLine, TheFastReaderOfChunksAgreesWithTheParserOnWholeAndDamagedLines) {
  const auto reading = [](const std::string& line) {
    std::string again;
    try {
      if (const Line parsed = parse_line(line); parsed.request) append_line(again, *parsed.request);
    } catch (const Error&) {
      again = "refused";
    }
    return again;
  };
  Rng rng{1};
  for (int i = 0; i < 5000; ++i) {
    Record record;
    for (auto n = 1 + rng.below(4); n > 0; --n) {
      record.chunks.push_back({Duration{rng.next() >> (7 + rng.below(57))},
                               static_cast<std::uint32_t>(1 + (rng.next() >> (33 + rng.below(31)))),
                               rng.below(8) == 0});
    }
    std::string whole;
    append_line(whole, record);
    std::string line = whole.substr(0, whole.size() - 1);
    ASSERT_EQ(reading(line), whole);
    const std::size_t lists = line.find("chunk_ns");
    line[lists + rng.below(line.size() - lists)] = std::string_view{"019,]}-.:/ \xB5"}[rng.below(12)];
    ASSERT_EQ(reading(line), reading(line + ' ')) << line;
  }
}

TEST(RecordLine, AToolCallWasFreeToStopEarlyUnlessTheLineSaysOtherwise) {
  Record record;
  record.finish_reason = "tool_calls";
  std::string line;
  append_line(line, record);
  EXPECT_FALSE(parse_line(line).request->may_stop_early);
  const std::string_view field = R"(,"may_stop_early":false)";
  EXPECT_TRUE(parse_line(line.erase(line.find(field), field.size())).request->may_stop_early);
}

TEST(LineWriter, WritesWhatTheJsonWriterDoes) {
  EXPECT_TRUE(rc::check([](Seed seed, const std::string& text) {
    const auto write = [&](auto& json) {
      Rng rng{seed};
      json.field("text", text);
      json.key("none").object([] {});
      json.key("values").array([&] {
        for (int shift = 0; shift < 64; ++shift) {
          json.value(rng.next() >> shift);
          json.value(static_cast<std::int64_t>(rng.next()) >> shift);
        }
        for (std::uint64_t power = 1; power < UINT64_MAX / 10; power *= 10) {
          json.value(power - 1);
          json.value(power);
        }
        json.value(INT64_MIN);
        json.value(rng.uniform());
        json.value(seed % 2 == 0);
      });
    };
    std::string ours = "before";
    std::string expected = ours;
    LineWriter line{ours};
    line.line([&] { write(line); });
    json::Writer json{expected, json::Writer::Layout::one_line};
    json.object([&] { write(json); });
    RC_ASSERT(ours == expected);
  }));
}

TEST(Log, ReturnsWhatWasWrittenHoweverItIsSplit) {
  EXPECT_TRUE(rc::check([](const std::vector<Seed>& seeds, std::uint8_t frame, std::uint8_t step) {
    std::vector<Record> records(seeds.size());
    std::ranges::transform(seeds, records.begin(), [](Seed seed) { return random_record(Rng{seed}); });
    const Parsed parsed = parse(log_of(records, frame + 1U), step + 1U);
    RC_ASSERT(!parsed.summary.torn);
    RC_ASSERT(std::ranges::equal(parsed.records, records, {}, fields_of, fields_of));
  }));
}

TEST(Log, HoldsARecordLargerThanItsBuffers) {
  const Record record{.bodies = Bodies{.response = std::string(900'000, 'x')}};
  const std::string log = log_of({record, record}, 9);
  EXPECT_TRUE(parse(log).records.at(1).bodies == record.bodies);
  EXPECT_THAT(error_from([&] { parse(log, 1000, 500'000); }), HasSubstr("over the limit of 500,000 bytes"));
}

TEST(Log, ACutAnywhereInTheLastFrameKeepsTheEarlierOnes) {
  const Record record = streamed_reply(1s, {{1ms, 1}}, 2ms);
  const std::size_t first_frame = log_of({record, record}, 2).size();
  const std::string log = log_of({record, record, record}, 2);
  for (std::size_t size = first_frame + 1; size < log.size(); ++size) {
    const Parsed parsed = parse(log.substr(0, size));
    EXPECT_TRUE(parsed.summary.torn) << size;
    EXPECT_GE(parsed.records.size(), 2) << size;
  }
  EXPECT_TRUE(parse(log + std::string(3000, '\0')).summary.torn);
}

TEST(Log, DamageIsRefused) {
  std::string log = log_of({Record{}}, 1);
  EXPECT_THAT(error_from([&] { parse(std::string(9, '\0') + log); }), HasSubstr("damaged"));
  ++log.back();
  EXPECT_THAT(error_from([&] { parse(log); }), HasSubstr("log:1: error: damaged"));
  EXPECT_THAT(error_from([&] { parse("{}\n{}\n{}\n"); }), HasSubstr("not zstd"));
}

constexpr std::string_view bare_line =
    R"({"phase":"measure","stage":0,"index":0,"outcome":"success","due_ns":0,"start_ns":0,"end_ns":0,)"
    R"("read_lag_ns":0,"kernel_timestamps":true,"request_bytes":0})";

// The first of two equal keys counts.
std::string line_with(const std::string& field) {
  return "{" + field + "," + std::string{bare_line.substr(1)};
}

TEST(Line, LeavesOutWhatIsAbsent) {
  std::string line;
  append_line(line, Record{});
  EXPECT_EQ(line, std::string{bare_line} + "\n");
}

TEST(Line, IgnoresWhatLaterReleasesAdd) {
  EXPECT_TRUE(parse_line(line_with(R"("labels":{"a":[1]},"sent_ns":null)")).request);
  EXPECT_FALSE(parse_line(line_with(R"("phase":"dress_rehearsal")")).request);
}

TEST(Line, NamesTheFieldThatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("end_ns":null)", R"("end_ns" is missing)"},
      {R"("end_ns":1.5)", R"("end_ns" must be whole nanoseconds)"},
      {R"("end_ns":9000000000000000000)", "within ten years"},
      {R"("stage":4294967296)", R"("stage" must be a whole number in range)"},
      {R"("outcome":"fine")", R"(not "fine")"},
      {R"("outcome":"failure")", R"(has an "error" if it is a failure)"},
      {R"("chunk_ns":[1])", "differ in length"},
      {R"("chunk_ns":[1],"chunk_tokens":[0])", "at least 1"},
      {"]", "not valid JSON"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(error_from([&] { parse_line(line_with(bad.first)); }), HasSubstr(bad.second));
  }
}

TEST(RunFile, KeepsEveryValue) {
  const RunFile run{
      .info = {.anchor = WallTime{1'800'000'000'123'456'789ns},
               .seed = 18'446'744'073'709'551'615U,
               .model = "a \"model\"",
               .load = {.stages = {{.rate = 0.1, .duration = 3s}}, .trace = TracePlan{.speed = 60}},
               .report = {.percentiles = {}, .goodput = {.itl = 7ms}},
               .results = {{.status = Status::interrupted, .cpu = 5ms}}},
      .record_counts = {3}};
  const RunFile read = parse_run_file("\xEF\xBB\xBF" + to_json(run));
  EXPECT_EQ(to_json(read), to_json(run));
  EXPECT_EQ(read.info.seed, run.info.seed);
  EXPECT_EQ(read.info.anchor, run.info.anchor);
  EXPECT_EQ(read.info.load.stages.at(0).rate, 0.1);
  EXPECT_TRUE(read.info.report.percentiles.empty());
}

TEST(RunFile, KeepsTheWholeLoadPlan) {
  RunFile run;
  LoadPlan& load = run.info.load;
  load.stages.resize(1);
  load.stages[0].output_length = Distribution{.type = Distribution::Type::skew_normal, .max = 9, .skew = 2};
  load.trace =
      TracePlan{.columns = {.hash_ids = "h"}, .time_unit = 1ms, .block_size = 16, .uses_times = false};
  load.give_up_after = 9s;
  load.retry.unanswered = 4;
  load.cancellation.share = 0.25;
  load.breakers = {{"slow", {"a"}, {"b"}, {{0.5, 2s, 7}}}};
  load.warmup = WarmupPlan{.duration = 3s, .salt = false};
  load.adapters = {{"alpha", 1}};

  const RunFile read = parse_run_file(to_json(run));
  EXPECT_EQ(to_json(read), to_json(run));
  const LoadPlan& kept = read.info.load;
  EXPECT_EQ(kept.stages.at(0).output_length.value().skew, 2);
  EXPECT_FALSE(kept.stages.at(0).input_length);
  EXPECT_EQ(kept.trace.value().columns.hash_ids, "h");
  EXPECT_EQ(kept.trace.value().time_unit, 1ms);
  EXPECT_FALSE(kept.trace.value().uses_times);
  EXPECT_EQ(kept.give_up_after, 9s);
  EXPECT_EQ(kept.retry.unanswered, 4);
  EXPECT_EQ(kept.cancellation.share, 0.25);
  EXPECT_EQ(kept.breakers.at(0).triggers.at(0).min_samples, 7);
  EXPECT_FALSE(kept.warmup.value().salt);
  EXPECT_EQ(kept.adapters.at(0).name, "alpha");
}

TEST(RunFile, RefusesWhatItCannotReport) {
  const auto error_for = [](const std::string& json) { return error_from([&] { parse_run_file(json); }); };
  EXPECT_THAT(error_for(R"({"format_version": 2})"), HasSubstr("has format version 2"));
  EXPECT_THAT(error_for(R"({"name": "x"})"), HasSubstr("not an inferometer run"));
  EXPECT_THAT(error_for(to_json({.info = {.report = {.percentiles = {101}}}})), HasSubstr("from 0 to 100"));
  EXPECT_THAT(error_for(to_json({.info = {.results = {{.stage = 4}}}})), HasSubstr("names stage 4"));
}

}  // namespace
}  // namespace inferometer::records
