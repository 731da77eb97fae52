#include "workload/workload.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <filesystem>
#include <set>

#include "base/log.hpp"
#include "datasets/dataset.hpp"
#include "prompts/text/random_text.hpp"
#include "support/errors.hpp"
#include "support/temp_folder.hpp"
#include "tokenizer/builtin.hpp"
#include "workload/length_limits.hpp"
#include "workload/shares.hpp"

namespace inferometer::workload {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

enum class Kind : std::uint8_t { letters, words, joined_words };

// A BPE that adds BOS. With `words`, each letter is a word; with `joined_words`, "a b" is one token too.
Tokenizer small_tokenizer(Kind kind) {
  std::string vocabulary = R"("<s>": 0, "▁": 1, "\n": 2)";
  std::string merges;
  int id = 3;
  for (char c = 'a'; c <= 'z'; ++c) {
    vocabulary += fmt::format(R"(, "{}": {})", c, id++);
    if (kind == Kind::letters) continue;
    vocabulary += fmt::format(R"(, "▁{}": {})", c, id++);
    merges += fmt::format(R"({}"▁ {}")", merges.empty() ? "" : ", ", c);
  }
  if (kind == Kind::joined_words) {
    vocabulary += fmt::format(R"(, "▁a▁b": {})", id);
    merges += R"(, "▁a ▁b")";
  }
  return Tokenizer::from_json(R"({"added_tokens": [{"id": 0, "content": "<s>", "special": true}],
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false},
    "decoder": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false},
    "post_processor": {"type": "TemplateProcessing", "pair": [],
      "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
      "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}}},
    "model": {"type": "BPE", "vocab": {)" +
                              vocabulary + R"(}, "merges": [)" + merges + "]}}");
}

Distribution uniform(std::int64_t min, std::int64_t max) { return {Distribution::Type::uniform, min, max}; }

Plan random_plan(Distribution input, Distribution output, std::vector<StagePlan> stages) {
  return {.data = {DataType::random, input, output},
          .load = {.type = LoadType::concurrent, .stages = std::move(stages)}};
}

Plan trace_plan(const TempFolder& folder) {
  log::set_level(log::Level::error);  // Its last row draws a warning.
  const TracePlan trace{folder.write("t.csv",
                                     "2024-05-01 09:00:00,10,5\n"
                                     "2024-05-01 09:00:01.000000001,90,20\n"
                                     "2024-05-01 09:00:03,1,0\n")};
  return {.data = {.type = DataType::random, .trace = trace},
          .load = {.type = LoadType::trace_replay, .stages = {StagePlan{}}, .trace = trace}};
}

Workload make(const Plan& plan) { return {plan, tokenizer::builtin(), std::nullopt}; }

std::vector<Request> requests_of(const Workload& workload, std::uint32_t stage = 0,
                                 std::size_t limit = 5000) {
  std::vector<Request> requests;
  const auto sequencer = workload.start_stage({.stage = stage});
  while (requests.size() < limit) {
    const std::optional<Ticket> ticket = sequencer->next();
    if (!ticket) break;
    requests.push_back(workload.build(*ticket));
  }
  return requests;
}

// "index@due in+out" of each request.
std::vector<std::string> outline(const Workload& workload) {
  std::vector<std::string> lines;
  for (const Request& r : requests_of(workload)) {
    lines.push_back(fmt::format("{}@{} {}+{}", r.id.index,
                                r.due ? fmt::format("{}", to_seconds(*r.due)) : "-", *r.prompt_tokens,
                                r.max_tokens));
  }
  return lines;
}

TEST(RandomText, HasTheExactLengthWithAnyTokenizer) {
  for (const Tokenizer& tokenizer : {tokenizer::builtin(), small_tokenizer(Kind::letters),
                                     small_tokenizer(Kind::words), small_tokenizer(Kind::joined_words)}) {
    for (const SpecialTokens special : {SpecialTokens::omit, SpecialTokens::include}) {
      const RandomText random{tokenizer, special, 7};
      EXPECT_TRUE(rc::check([&](std::uint64_t number) {
        const std::int64_t tokens = random.shortest() + *rc::gen::inRange(0, 2000);
        const CountedText made = random.make(number, tokens);
        RC_ASSERT(made.tokens == tokens);
        RC_ASSERT(std::ssize(tokenizer.encode(made.text, special)) == tokens);
        RC_ASSERT(made.text.front() != ' ' && made.text.back() != ' ');
      }));
    }
  }
}

TEST(RandomText, UsesEveryBeginningBeforeRepeatingOne) {
  const RandomText random{small_tokenizer(Kind::words), SpecialTokens::omit, 7};
  for (std::size_t words = 1, possible = 26; words <= 3; ++words, possible *= 26) {
    std::set<std::string> beginnings;
    for (std::uint64_t number = 0; number < possible; ++number) {
      beginnings.insert(random.make(number, 5).text.substr(0, 2 * words));
    }
    EXPECT_EQ(beginnings.size(), possible);
  }
}

TEST(Workload, PromptsDifferAcrossStagesAndSeedsOnly) {
  Plan plan = random_plan(uniform(1, 1), uniform(1, 9),
                          {{.duration = 1s}, {.num_requests = 100}, {.duration = 1s}, {.num_requests = 100}});
  const Workload workload = make(plan);
  std::set<std::string> prompts;
  for (std::uint32_t stage = 0; stage < 4; ++stage) {
    for (const Request& request : requests_of(workload, stage, 100)) prompts.insert(request.prompt);
  }
  EXPECT_EQ(prompts.size(), 400);
  EXPECT_EQ(workload.request_count({.stage = 0}), std::nullopt);
  EXPECT_EQ(workload.length({.stage = 0}), 1s);
  EXPECT_EQ(workload.length({.stage = 1}), std::nullopt);
  EXPECT_EQ(requests_of(make(plan), 3)[5].prompt, requests_of(workload, 3)[5].prompt);
  plan.seed = 1;
  EXPECT_NE(requests_of(make(plan), 3)[5].prompt, requests_of(workload, 3)[5].prompt);
}

// Too many rows to be kept from the check before the run. `form` makes a line of a row's number.
Plan timed_stages_on(const TempFolder& folder, const std::string& name, std::string_view form) {
  log::set_level(log::Level::error);
  std::string text;
  for (std::size_t row = 0; row < dataset_head.rows + 10; ++row) text += fmt::format(fmt::runtime(form), row);
  return {.data = {.type = DataType::file, .dataset = {.path = folder.write(name, text)}},
          .load = {.type = LoadType::concurrent, .stages = std::vector(4, StagePlan{.duration = 1s})}};
}

// Reads `count` requests of the stage after those in `sent`, and returns the first one's prompt.
std::string first_of_next_stage(const Workload& workload, std::vector<std::uint64_t> sent, int count) {
  const auto sequencer = workload.start_stage({.stage = static_cast<std::uint32_t>(sent.size())}, sent);
  const Ticket first = sequencer->next().value();
  for (int index = 1; index < count; ++index)
    EXPECT_EQ(sequencer->next().value().row, (*first.row + index) % (dataset_head.rows + 10));
  return workload.build(first).prompt;
}

TEST(Workload, ATimedStageHandsOnWhatItReadAheadWithoutOpeningTheFileAgain) {
  const TempFolder folder;
  const Plan plan = timed_stages_on(folder, "d.txt", "row {}\n");
  const Workload workload = make(plan);
  EXPECT_EQ(first_of_next_stage(workload, {}, 4200), "row 0");
  std::filesystem::remove(plan.data.dataset.path);
  EXPECT_EQ(first_of_next_stage(workload, {100}, 20), "row 100");
  EXPECT_EQ(first_of_next_stage(workload, {100, 7}, 9000), "row 107");
  EXPECT_EQ(first_of_next_stage(workload, {100, 7, 9100}, 1), "row 9207");
}

TEST(Workload, ATimedStageThatReadFarAheadLosesNoRow) {
  const TempFolder folder;
  const Workload workload = make(timed_stages_on(folder, "d.txt", "row {}\n"));
  EXPECT_EQ(first_of_next_stage(workload, {}, 15'000), "row 0");
  EXPECT_EQ(first_of_next_stage(workload, {3}, 10), "row 3");
}

TEST(Workload, ReadsALongFileOfYamlOnce) {
  const TempFolder folder;
  const Plan plan = timed_stages_on(folder, "d.yaml", "- row {}\n");
  const Workload workload = make(plan);
  std::filesystem::remove(plan.data.dataset.path);
  EXPECT_EQ(first_of_next_stage(workload, {}, 30'000), "row 0");
}

TEST(Shares, TallyFollowsTheCountThatIsAskedFor) {
  const Shares shares{{1, 2, 3}, 7, "mix"};
  for (const auto& [stage, count] : {std::pair{2U, 50U}, {0U, 50U}, {2U, 50U}, {2U, 9U}, {2U, 0U}}) {
    std::vector<std::uint64_t> expected(3);
    for (std::uint64_t index = 0; index < count; ++index) ++expected[shares.choice(stage, index)];
    EXPECT_EQ(shares.tally(stage, count), expected);
  }
}

TEST(Workload, MockIsInferencePerfs) {
  Plan plan{.load = {.arrival = Arrival::even, .stages = {{.rate = 4, .num_requests = 2}}}};
  EXPECT_THAT(outline(make(plan)), ElementsAre("0@0 4+30", "1@0.25 4+30"));
  EXPECT_EQ(make(plan).length({.stage = 0}), 500ms);
  EXPECT_EQ(requests_of(make(plan))[1].prompt, "1 2 3 2");
  plan.api.type = ApiType::chat;
  EXPECT_THAT(
      requests_of(make(plan))[0].messages,
      ElementsAre(testing::FieldsAre("user", "mock prompt 1", testing::IsEmpty(), testing::IsEmpty())));
  plan.data.input_length = uniform(7, 7);
  EXPECT_THAT(outline(make(plan)), ElementsAre("0@0 7+30", "1@0.25 7+30"));
}

TEST(Workload, RefusesAnImpossibleLengthByItsMinimum) {
  Plan plan = random_plan(uniform(1, 1), uniform(1, 1), {{.num_requests = 1}});
  const auto problem = [&] { return error_from([&] { Workload{plan, small_tokenizer(Kind::words), {}}; }); };
  EXPECT_THAT(problem(), HasSubstr("stage 0 request 0 asks for a prompt of length 1, but the minimum is 2"));
  plan.api.type = ApiType::chat;
  EXPECT_EQ(problem(), "(nothing was thrown)");
  plan.data.output_length = uniform(0, 0);
  EXPECT_THAT(problem(), HasSubstr("a reply of length 0, but the minimum is 1"));
  plan.data.input_length = uniform(30'000'000, 30'000'000);
  EXPECT_THAT(problem(), HasSubstr("the limit is 20,000,000"));
}

TEST(Workload, TraceGivesTimesLengthsOrBoth) {
  const TempFolder folder;
  Plan plan = trace_plan(folder);
  EXPECT_THAT(outline(make(plan)), ElementsAre("0@0 10+5", "1@1.000000001 90+20", "2@3 1+1"));
  EXPECT_EQ(make(plan).describe(), "random prompts sized by 3 rows of t.csv (1 raised to the minimum)");

  plan.load = {.arrival = Arrival::even, .stages = {{.rate = 2, .num_requests = 20, .duration = 10s}}};
  EXPECT_THAT(outline(make(plan)), ElementsAre("0@0 10+5", "1@0.5 90+20", "2@1 1+1"));
  EXPECT_EQ(make(plan).length({.stage = 0}), 1500ms);

  plan = trace_plan(folder);
  plan.data = {};
  plan.load.stages[0].num_requests = 2;
  EXPECT_THAT(outline(make(plan)), ElementsAre("0@0 4+30", "1@1.000000001 4+30"));
  plan.load.stages[0].num_requests = 4;
  EXPECT_THAT(error_from([&] { make(plan); }),
              HasSubstr("has 4 requests, but load.trace has times for only 3"));
}

TEST(ContextFit, EachOverflowOption) {
  const TempFolder folder;
  Plan plan = trace_plan(folder);
  plan.server.max_model_len = 110;
  const std::string last_prompt = requests_of(make(plan))[2].prompt;
  plan.server.max_model_len = 109;
  EXPECT_THAT(error_from([&] { make(plan); }),
              AllOf(HasSubstr("t.csv: error: 1 of 3 requests cannot fit"),
                    HasSubstr("line 2 (90 in + 20 out)"), HasSubstr("data.overflow")));
  plan.data.overflow = Overflow::clip;
  EXPECT_EQ(outline(make(plan))[1], "1@1.000000001 89+20");
  plan.data.overflow = Overflow::send;
  EXPECT_EQ(outline(make(plan))[1], "1@1.000000001 90+20");
  plan.data.overflow = Overflow::skip;
  EXPECT_THAT(outline(make(plan)), ElementsAre("0@0 10+5", "2@3 1+1"));
  EXPECT_EQ(requests_of(make(plan))[1].prompt, last_prompt);
  EXPECT_EQ(make(plan).request_count({.stage = 0}), 2);
  EXPECT_THAT(make(plan).describe(), HasSubstr("; 1 too long and skipped"));
}

TEST(ContextFit, ClipCutsTheLongerPartFirst) {
  const LengthLimits limits{2, 110, 10, Overflow::clip};
  EXPECT_EQ(limits.apply({500, 20}), (Lengths{80, 20}));
  EXPECT_EQ(limits.apply({20, 500}), (Lengths{20, 80}));
  EXPECT_EQ(limits.apply({500, 500}), (Lengths{50, 50}));
}

TEST(ContextFit, RefusesWhatNoOptionCanSave) {
  Plan plan = random_plan(uniform(5, 9), uniform(1, 1), {{.duration = 1s}});
  plan.server.max_model_len = 1;
  plan.data.overflow = Overflow::skip;
  EXPECT_THAT(error_from([&] { make(plan); }), HasSubstr("no request of stage 0 fits"));
  plan.data.overflow = Overflow::clip;
  EXPECT_THAT(error_from([&] { make(plan); }), HasSubstr("cannot be clipped"));
}

TEST(ContextFit, CountsTheChatTemplate) {
  const expr::ChatTemplate chat{{.text = "<s>u\n{{ messages[0].content }}\na"}};  // Five tokens.
  Plan plan = random_plan(uniform(10, 10), uniform(5, 5), {{.num_requests = 1}});
  plan.api.type = ApiType::chat;
  const auto problem = [&] {
    return error_from([&] { Workload{plan, small_tokenizer(Kind::words), chat}; });
  };
  plan.server.max_model_len = 20;
  EXPECT_EQ(problem(), "(nothing was thrown)");
  plan.server.max_model_len = 19;
  EXPECT_THAT(problem(), HasSubstr("the chat template or salt takes 5: stage 0 request 0 (10 in + 5 out)"));
}

// Walking these draws would take hours.
TEST(ContextFit, BoundsSpareTheWalk) {
  Plan plan = random_plan(uniform(1, 10), uniform(1, 10), {{.num_requests = 1'000'000'000'000}});
  plan.server.max_model_len = 20;
  EXPECT_EQ(make(plan).request_count({.stage = 0}), 1'000'000'000'000);
}

}  // namespace
}  // namespace inferometer::workload
