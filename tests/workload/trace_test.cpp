#include "traces/trace.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "input/table.hpp"
#include "input/values.hpp"
#include "support/errors.hpp"
#include "support/temp_folder.hpp"
#include "workload/memory_bytes.hpp"

namespace inferometer::workload {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string header = "TIMESTAMP,ContextTokens,GeneratedTokens\n";
const std::string first = "2024-05-13 09:00:00.123456789";
const std::string second = "2024-05-13 09:00:02";
const std::string body = first + ",1200,16\n" + second + ",80,40\n";
constexpr Duration nine_o_clock = 1'715'590'800s;  // 2024-05-13, UTC.

std::string utf16(std::u16string_view text, bool big) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += {static_cast<char>(big ? unit >> 8U : unit), static_cast<char>(big ? unit : unit >> 8U)};
  }
  return bytes;
}

std::u16string widen(std::string_view ascii) { return {ascii.begin(), ascii.end()}; }

std::vector<std::string> lines_in(std::string_view bytes) {
  input::LineReader reader{input::open_text(std::make_unique<MemoryBytes>(bytes, 1000), "f"), 200'000};
  std::vector<std::string> lines;
  while (const auto line = reader.next()) lines.emplace_back(*line);
  return lines;
}

TEST(Lines, EndsAndPairsSurviveABlockBoundary) {
  for (std::size_t size = 65'530; size < 65'540; ++size) {
    const std::string line(size, 'x');
    EXPECT_EQ(lines_in(line + "\r\nb\rc\n\nd"), (std::vector<std::string>{line, "b", "c", "", "d"}));
    const std::string half(size - 32'768, 'x');
    EXPECT_EQ(lines_in(utf16(widen(half) + u"\U0001F600\u00E9", false)),
              std::vector{half + "\U0001F600\u00E9"});
  }
}

TEST(Csv, ReadsBackWhatWasQuoted) {
  EXPECT_TRUE(rc::check([] {
    const auto text = rc::gen::container<std::string>(rc::gen::elementOf(std::string{"a,\"\r\n; "}));
    auto cells = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(text));
    std::string file;
    for (std::string& cell : cells) {
      cell += ' ';
      file += file.empty() ? "\"" : ", \"";
      for (const char c : cell) file.append(c == '"' ? 2 : 1, c);
      file += '"';
    }
    input::CsvReader csv{{{{}, std::make_unique<MemoryBytes>(file, 99), "f"}, 100'000}, ','};
    RC_ASSERT(std::ranges::equal(csv.next()->cells(), cells));
    RC_ASSERT(csv.next() == nullptr);
  }));
}

TEST(Values, Timestamps) {
  for (const auto& [text, after] :
       std::vector<std::pair<std::string, Duration>>{{"2024-05-13 09:00:00.1234567", 123'456'700ns},
                                                     {"2024-05-13T09:00:00.0000000019Z", 1ns},
                                                     {"2024-05-13 09:00:01+00:00", 1s},
                                                     {"2024-05-13 14:30:00+0530", 0s},
                                                     {"2024-05-12 23:00:00 -10", 0s},
                                                     {"2024/5/13 9:00:00 UTC", 0s},
                                                     {"13.05.2024 09:00:00,5", 500ms},
                                                     {"13/05/2024 09:00:00", 0s},
                                                     {"5/13/2024 1:00:00 PM", 4h},
                                                     {"5/13/2024 12:00:00 AM", -9h},
                                                     {"13 May 2024 09:00:00", 0s},
                                                     {"June 1, 2024 09:00:00", 19 * 24h}}) {
    const input::Parsed<WallTime> parsed = input::parse_timestamp(text);
    EXPECT_EQ(parsed.problem, "") << text;
    EXPECT_EQ(parsed.value.time_since_epoch(), nine_o_clock + after) << text;
  }
  for (const auto& [text, problem] :
       std::vector<std::pair<std::string, std::string>>{{"05/06/2024 09:00:00", "ambiguous"},
                                                        {"2023-02-29 09:00:00", "calendar"},
                                                        {"2024-05-13 09:00", "no seconds"},
                                                        {"2024-05-13 09:00:00 EST", "zone"},
                                                        {"13.05.24 09:00:00", "four-digit year"},
                                                        {"2024-05-13 24:00:00", "not a date"},
                                                        {"15:46.7", "not a date"},
                                                        {"1715590800", "not a date"}}) {
    EXPECT_THAT(std::string{input::parse_timestamp(text).problem}, HasSubstr(problem)) << text;
  }
}

TEST(Values, Counts) {
  struct Case {
    std::string text;
    char separator;
    std::string result;
  };
  for (const Case& c :
       std::vector<Case>{{"20.0", ',', "20"},
                         {"20.000", ',', "20"},
                         {"\uFF12\uFF10", ',', "20"},
                         {"20,0", ';', "20"},
                         {"1.313E+03", ',', "1313"},
                         {"1,000", ',', "1000"},
                         {"1,313.00", ',', "1313"},
                         {"1.313", ';', "1313"},
                         {"1\u00A0313", ';', "1313"},
                         {"1.000", ';', "is ambiguous: its mark may be for decimals or thousands"},
                         {"1.313", ',', "is not a whole number"},
                         {"1,31", ',', "is not a number"},
                         {"-1", ',', "is negative"},
                         {"NaN", ',', "is not a number"},
                         {"99999999999999999999", ',', "is too large"},
                         {"", ',', "is empty"}}) {
    const auto parsed = input::parse_count(c.text, c.separator);
    EXPECT_EQ(parsed.problem.empty() ? std::to_string(parsed.value) : std::string{parsed.problem}, c.result);
  }
}

TEST(Azure, SavedFilesGiveTheCleanResult) {
  const auto filled = [](std::string_view pattern) {
    return fmt::format(fmt::runtime(pattern), first, second);
  };
  const std::vector<std::string> files{
      header + body,
      body,
      "\xEF\xBB\xBF" + body,
      utf16(u"\uFEFF" + widen(header + body), false),
      utf16(u"\uFEFF" + widen(body), true),
      utf16(widen(header + body), true),
      "Export of 2024-05-14,10:00,2 rows\n,,\n" + header + body + ",,\n \n",
      "# 2024, 2 rows\n\n" + body,
      "```csv\n" + header + body + "```\n",
      "when,in,out\n" + body,
      header + "UTC,tokens,tokens\n" + body + "Total,1280,56\n",
      header + body + ",1280,56\n",
      header + filled("{0},1200,16\n") + header + filled("{1},80,40"),
      filled("{0},1200,16\r\r{1},80,40\r"),
      filled("{1},80,40\r\n{0},1200.0,16"),
      filled("0,{0},1200,16\n1,{1},80,40\n"),
      filled("{0},1200,16,chat\n{1},80,40,code\n"),
      filled("sep=;\n{0};1.200;16\n{1};80,0;40\n"),
      filled("\"{0}\", \"1,200\", 16,\n\"{1}\",80,40,\n"),
      filled("\tgenerated tokens\tNumImages\tContext_Tokens "
             "\ttimestamp\n0\t16\t2\t1200\t{0}\n1\t40\t0\t80\t{1}"),
  };
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    const std::vector<TraceRow> rows = rows_in(file);
    ASSERT_EQ(rows.size(), 2);
    EXPECT_EQ(rows[0], (TraceRow{nine_o_clock + 123'456'789ns, {1200, 16}, rows[0].line, rows[0].content}));
    EXPECT_EQ(rows[1], (TraceRow{nine_o_clock + 2s, {80, 40}, rows[1].line}));
  }
}

TEST(Azure, NamesWhatItCannotRead) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "t.csv: error: the trace is empty"},
      {"\x1F\x8B\x08", "gzip"},
      {"Dear reader,\nhello", "not a trace in a known format"},
      {"TIMESTAMP,ContextTokens\n" + first + ",5\n", "t.csv:1: error: there is no output_length column"},
      {"TIMESTAMP,TIMESTAMP,ContextTokens,GeneratedTokens\n", "more than one TIMESTAMP"},
      {"when,out,in\n" + body, "cannot tell which of \"when,out,in\""},
      {first + ",2,1200,16\n", "cannot tell which two"},
      {"yesterday,5,6\n" + body, "t.csv:1: error: timestamp \"yesterday\""},
      {header + first + ",1,200,16\n", "t.csv:2: error: this row has 4 cells"},
      {header + first + ",5\n", "t.csv:2: error: GeneratedTokens \"\" is empty"},
      {header + first + ",n/a,6\n\n" + body + "Later,1285,62", "t.csv:6: error: TIMESTAMP \"Later\""},
      {header + body + "Total,1280,56\n" + body, "t.csv:4: error: this looks like totals"},
      {header + "n/a,n/a,n/a\n" + body, "t.csv:2: error: TIMESTAMP \"n/a\""},
      {header + "a\nb\nc\nd\ne\nf\ng\n", "t.csv:7: error: this row is bad too, and the rest were not"},
      {header + body + "\"" + body, "t.csv:4: error: a quote opens here"},
      {header + std::string(2'000'000, 'x'), "t.csv:2: error: this line is over the limit of 1,048,576"},
  };
  for (const auto& c : cases) {
    EXPECT_THAT(error_from([&] { rows_in(c.first); }), HasSubstr(c.second));
  }
}

// Row i is at seconds[i], with a prompt of i + 1 tokens.
std::string file_at(const std::vector<int>& seconds) {
  std::string file = header;
  for (int tokens = 0; const int at : seconds)
    file += fmt::format("2024-05-13 09:00:{:02},{},1\n", at, ++tokens);
  return file;
}

TEST(Trace, SortsStablyAsFarAsItsReach) {
  EXPECT_TRUE(rc::check([] {
    const auto seconds = *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 10));
    std::vector<TraceRow> expected;
    for (const int at : seconds) {
      const auto tokens = std::ssize(expected) + 1;
      expected.push_back({nine_o_clock + at * 1s, {tokens, 1}, expected.size() + 2});
    }
    std::ranges::sort(expected, {}, [](const TraceRow& row) { return std::pair{row.time, row.line}; });
    RC_ASSERT(rows_in(file_at(seconds), seconds.size()) == expected);
  }));
  EXPECT_EQ(rows_in(file_at({1, 2, 0, 3}), 2).front().line, 4);
  EXPECT_THAT(
      error_from([] { rows_in(file_at({1, 2, 3, 0}), 2); }),
      HasSubstr("t.csv:5: error: this row is earlier than line 2, and more than 2 rows out of place"));
}

TEST(Trace, WindowIsTheSameHeldOrStreamed) {
  const TempFolder folder;
  const TracePlan plan{folder.write("t.csv", file_at({11, 10, 13, 12, 15, 16, 20})), "", 4, 2s, 4s};
  for (const std::size_t rows_held : {1, 100}) {
    const Trace trace{plan, {.rows_held = rows_held}};
    std::vector<TraceRow> rows;
    for (const auto replay = trace.replay(); const auto row = replay->next();) rows.push_back(*row);
    EXPECT_THAT(
        rows, ElementsAre(TraceRow{0ms, {4, 1}, 5}, TraceRow{250ms, {3, 1}, 4}, TraceRow{750ms, {5, 1}, 6}));
    EXPECT_EQ(trace.size(), 3);
    EXPECT_EQ(trace.time_of(2), 250ms);
    EXPECT_EQ(trace.describe(), "t.csv from 2 s for 4 s at 4x");
  }
}

TEST(Trace, StopsReadingWellPastTheWindowOnlyIfSorted) {
  const TempFolder folder;
  const auto open = [&](const std::vector<int>& seconds) {
    const TracePlan plan{.file = folder.write("t.csv", file_at(seconds) + "bad\n"), .duration = 2s};
    return error_from([&] { const Trace trace{plan, {.rows_held = 2}}; });
  };
  EXPECT_THAT(open({0, 1, 2, 3, 4, 5, 6, 7}), testing::Not(HasSubstr("bad")));
  EXPECT_THAT(open({1, 0, 2, 3, 4, 5, 6, 7}), HasSubstr("bad"));
  EXPECT_THAT(open({0, 1, 2}), HasSubstr("bad"));
}

// Each row as "nanoseconds in+out ids", or the error.
std::string outline(const std::string& file, const TracePlan& plan = {}) {
  std::string text;
  try {
    for (const TraceRow& row : rows_in(file, 100, plan)) {
      text += fmt::format("{} {}+{}", row.time.count(), row.lengths.input, row.lengths.output);
      if (row.content) {
        for (const std::uint64_t id : row.content->hash_ids) text += fmt::format(" #{}", id);
        text += row.content->text + std::string(static_cast<std::size_t>(row.content->images), '*');
      }
      text += ';';
    }
  } catch (const Error& error) {
    return render(error.diagnostics().front(), "error");
  }
  return text;
}

TEST(Formats, MooncakeInAnyContainer) {
  const std::string a = R"({"timestamp":0,"input_length":600,"output_length":4,"hash_ids":[7,8]})";
  const std::string b =
      R"({"hash_ids": [7.0], "timestamp": 250.0, "input_length": "20", "output_length": 5.0, "x": "}\""})";
  const std::vector<std::string> files{
      a + "\n" + b,
      b + "\r\n\r\n" + a + "\r\n",
      "[" + a + "," + b + "]",
      "[\n  " + a + ",\n  " + b + "\n]\n",
      "My trace\n# of \"May\"\n```json\n" + a + "\n\xEF\xBB\xBF" + b + "\n```\n",
      utf16(widen(a + "\n" + b), false),
      "timestamp,input_length,output_length,hash_ids\n0,600,4,\"[7, 8]\"\n250,20,5,[7]\n"};
  for (const std::string& file : files) {
    EXPECT_EQ(outline(file), "0 600+4 #7 #8;250000000 20+5 #7;") << file;
  }
}

TEST(Formats, UnitsColumnsAndFaults) {
  struct Case {
    std::string file, expected;
    TracePlan plan;
  };
  const std::string rest = ",input_tokens,output_tokens\n";
  const std::string burst = "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n";
  const std::string json = R"({"input_length": 5, "output_length": 6, )";
  const std::vector<Case> cases{
      {"time" + rest + "1715590800.123456789,5,6", "1715590800123456789 5+6;"},
      {"time" + rest + "1715590800123,5,6", "1715590800123000000 5+6;"},
      {"time" + rest + "1.715590800123456e15,5,6", "1715590800123456000 5+6;"},
      {json + R"("ts": 1715590800123456789})", "1715590800123456789 5+6;"},
      {"time" + rest + "1.71559E+12,5,6", "too few digits"},
      {"time" + rest + "1715590800,5,6\n9000000000,5,6",
       "t.csv:3: error: time \"9000000000\" is no time since"},
      {"arrival_ms" + rest + "\"1,250.5\",5,6", "1250500000 5+6;"},
      {"Time (\u00B5s)" + rest + "-2,5,6", "-2000 5+6;"},
      {"timestampNs" + rest + "2,5,6", "2 5+6;"},
      {"time" + rest + "ms,tokens,tokens\n2,5,6", "2000000 5+6;"},
      {"time_s;isl;osl\n1,250;5;6\n2,5;5;6\n", "1250000000 5+6;2500000000 5+6;"},
      {"time_s;isl;osl\n1,250;5;6\n", "its mark may be for decimals or thousands"},
      {"time" + rest + "2,5,6", "time_unit"},
      {"time" + rest + "2,5,6", "2000 5+6;", {.time_unit = 1us}},
      {"isl,osl\n5,6", "0 5+6;", {.uses_times = false}},
      {"a,b,c\n2,5,6", "there is no timestamp, input_length or output_length column among: a, b, c"},
      {"{\"ts_s\": 1, \"use\": null}\n"
       R"({"ts_s": 2, "use": {"in": 5, "out": 6}})",
       "among: ts_s, use.in, use.out"},
      {R"({"ts_s": 2, "in": 5, "out": 6})",
       R"(--load.trace.columns '{"input_length": "NAME", "output_length": "NAME"}')"},
      {R"({"created": 1715590800, "usage": {"prompt_tokens": 5, "completion_tokens": 6, "total_tokens": 11}})",
       "1715590800000000000 5+6;"},
      {R"({"response": {"created_at": 1715590800, "usage": {"output_tokens": 6, "input_tokens": 5}}})",
       "1715590800000000000 5+6;"},
      {R"({"created": 1, "ts_s": 2, "isl": 5, "osl": 6, "usage": {"input_tokens": 7}})", "2000000000 5+6;"},
      {R"({"ts_s": 2, "usage": {"input_tokens": 5, "cache_read_input_tokens": 90, )"
       R"("cache_creation_input_tokens": 10, "output_tokens": 6}})",
       "2000000000 105+6;"},
      {"ts_s,prompt_tokens,cache_read_input_tokens,osl\n2,95,90,6", "2000000000 95+6;"},
      {"Date;Time;isl;osl\n2024-05-13;9:00:05;1,818;6\n14.05.2024;09:00:00,5;5;6",
       "1715590805000000000 1818+6;1715677200500000000 5+6;"},
      {"Date,Time,isl,osl\nMonday,2024-05-13 09:00:00,5,6", "1715590800000000000 5+6;"},
      {"Date,Time,isl,osl\n05/06/2024,09:00:00,5,6", "Time \"05/06/2024 09:00:00\" is ambiguous"},
      {"Tag,Time,isl,osl\n2024-05-13,09:00:00,5,6", "name the column of dates Date"},
      {"a,b,c\n2,5,6", "5000000000 6+2;", {.columns = {"B", "c", "a"}, .time_unit = 1s}},
      {"time" + rest + "2,5,6", "there is no at column", {.columns = {"at"}}},
      {R"({"at_s": 2, "use": {"in": 5, "out": 6}})",
       "2000000000 5+6;",
       {.columns = {"at_s", "use.in", "use.out"}}},
      {"TIMESTAMP,NumImages,ContextTokens,GeneratedTokens\n2024-05-13T09:00:00.250Z,2,5,6",
       "1715590800250000000 5+6**;"},
      {burst + "12,ChatGPT,5,6,11,API log\n47,GPT-4,88,0,88,API log\n50.5,GPT-4,1,2,3,API log",
       "12000000000 5+6;50500000000 1+2;"},
      {"Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens\n12,,3,GPT-4,5,6",
       "12000000000 5+6;"},
      {burst, "the columns of BurstGPT, not of Mooncake", {.format = "Mooncake"}},
      {json + R"("timestamp": 2})", "time_unit"},
      {json + R"("timestamp": 2.5, "hash_ids": [1]})", "time_unit"},
      {json + R"("timestamp": 2.5})", "2500000 5+6;", {.format = "Mooncake"}},
      {R"({"timestamp": 2, "text_input": " Hi\n", "output_length": 6})", "2000000 0+6 Hi\n;"},
      {json + R"("timestamp": 2, "session_id": "a"})" + json + R"("delay": 3, "session_id": "a"})",
       "2000000 5+6;5000000 5+6;"},
      {json + "\"ts_s\": 2}\n" + json + R"("ts_ms": 3})", "t.csv:2: error: this row has no ts_s"},
      {json + "\"ts_s\": 2}\n" + json, "t.csv:2: error: this row is cut short"},
      {"[" + json + "\"ts_s\": 2},", "closing bracket"},
      {json + "\"ts_s\": 2, }", "2000000000 5+6;"},
      {json + "\"ts_s\" 2}", "not valid JSON"},
      {json + R"("ts_s": 2, "hash_ids": [[1]]})", "is not a list of ids"},
  };
  for (const Case& c : cases) {
    const std::string result = outline(c.file, c.plan);
    if (c.expected.ends_with(';')) {
      EXPECT_EQ(result, c.expected) << c.file;
    } else {
      EXPECT_THAT(result, HasSubstr(c.expected)) << c.file;
    }
  }
}

TEST(Values, DecimalsKeepEveryDigit) {
  EXPECT_TRUE(rc::check([](std::uint32_t whole, std::uint32_t part) {
    part %= input::billion;
    const bool same = input::parse_decimal(fmt::format("{}.{:09}", whole, part), 0).value ==
                      input::Billionths{whole} * input::billion + part;
    RC_ASSERT(same);
  }));
}

TEST(Trace, FindsTheBlockSize) {
  const TempFolder folder;
  const auto size_of = [&](const std::string& rows, std::optional<std::int64_t> given = {}) {
    const TracePlan plan{
        .file = folder.write("t.csv", "isl,osl,hash_ids\n" + rows), .block_size = given, .uses_times = false};
    try {
      return std::to_string(Trace{plan}.block_size().value_or(0));
    } catch (const Error& error) {
      return error.diagnostics().front().problem;
    }
  };
  EXPECT_EQ(size_of("1100,1,7 8 9\n20,1,7"), "512");
  EXPECT_EQ(size_of("40,1,7 8 9"), "16");
  EXPECT_EQ(size_of("300,1,7 8 9\n101,1,7 8"), "100");
  EXPECT_EQ(size_of("1100,1,7 8", 64), "64");
  EXPECT_THAT(size_of("600,1,7 8 9\n250,1,7 8"), HasSubstr("from 200 to 249"));
  EXPECT_THAT(size_of("40,1,7 8 9\n600,1,7"), HasSubstr("no block size fits"));
  EXPECT_THAT(size_of("1024,1,7 8 9", 512), HasSubstr("too many for blocks of 512"));
}

std::vector<TraceRow> replayed(const Trace& trace) {
  std::vector<TraceRow> rows;
  for (const auto replay = trace.replay(); const auto row = replay->next();) rows.push_back(*row);
  return rows;
}

TEST(Trace, LeavesOutBadRowsOnlyIfAsked) {
  const TempFolder folder;
  const std::string failed = "{\"ts_s\": 1, \"usage\": null}\n";
  const TracePlan plan{folder.write(
      "t.jsonl",
      failed +
          R"({"ts_s": 2, "usage": {"input_tokens": 5, "output_tokens": 6}})"
          "\n" +
          failed +
          R"({"ts_s" 3} {"ts_s": 3, "isl": 1, "isl": 2, "osl": 1} {"ts_s": 4, "isl": 7, "osl": 8})")};
  EXPECT_THAT(error_from([&] { const Trace trace{plan}; }), HasSubstr("--data.bad_rows skip"));
  for (const std::size_t rows_held : {1, 100}) {
    EXPECT_THAT(replayed(Trace{plan, {.bad_rows = BadRows::skip, .rows_held = rows_held}}),
                ElementsAre(TraceRow{0s, {5, 6}, 2}, TraceRow{2s, {7, 8}, 4, nullptr, 2}));
  }
  const TracePlan all_bad{folder.write("t.csv", header + first + ",,\n" + second + ",,\n")};
  EXPECT_THAT(error_from([&] { const Trace trace(all_bad, {BadRows::skip}); }),
              HasSubstr("no request remains: left out 2 bad rows, the first on line 2"));
}

TEST(Trace, SpreadsTheRowsThatShareAWholeSecond) {
  const TempFolder folder;
  std::string file = "time_s,isl,osl\n0,1,1\n";
  for (int row = 0; row < 2000; ++row) file += fmt::format("{},1,1\n", 2 + row / 1000);
  TracePlan plan{.file = folder.write("t.csv", file), .speed = 2};
  const Trace trace{plan, {.arrival_seed = 1}};
  const std::vector<TraceRow> rows = replayed(trace);
  ASSERT_EQ(rows.size(), 2001);
  EXPECT_EQ(rows[0].time, 0s);
  EXPECT_TRUE(std::ranges::is_sorted(rows, {}, &TraceRow::time));
  for (std::size_t row = 1; row < rows.size(); ++row) {
    EXPECT_EQ(rows[row].time / 500ms, row <= 1000 ? 2 : 3);
    EXPECT_NEAR(to_seconds(rows[row].time), 1 + static_cast<double>(row) / 2000, 0.03);
  }
  EXPECT_EQ(trace.time_of(2001), rows.back().time);
  EXPECT_EQ(replayed(Trace{plan, {.arrival_seed = 1, .rows_held = 10}}), rows);
  EXPECT_NE(replayed(Trace{plan, {.arrival_seed = 2}}), rows);

  plan.format = "AzurePublicDataset";
  EXPECT_EQ((Trace{plan, {.arrival_seed = 1}}.time_of(500)), 1s);
  plan = {folder.write("t.csv", file + "4.5,1,1\n")};
  EXPECT_EQ((Trace{plan, {.arrival_seed = 1}}.time_of(500)), 2s);
}

TEST(Trace, RefusesToReplayNothing) {
  const TempFolder folder;
  const auto open = [&](const std::string& file, Duration start) {
    return error_from([&] { const Trace trace{{.file = folder.write("t.csv", file), .start = start}}; });
  };
  EXPECT_THAT(open(header, 0s), HasSubstr("a header but no requests"));
  EXPECT_THAT(open(file_at({0, 9}), 10s), HasSubstr("its last request comes 9 s after its first"));
}

}  // namespace
}  // namespace inferometer::workload
