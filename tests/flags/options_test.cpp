#include "flags/options.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "support/errors.hpp"

namespace inferometer::flags {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Read {
  explicit Read(const Arguments& arguments, Habits habits = {}) {
    Options options{"test", "", habits};
    options.add("folder", "DIR", "", folders);
    options.add("-n,--model-name", "NAME", "", name);
    options.add("--model-count", "", count, -5, 5);
    options.add("--list", "ITEM", "", items);
    options.add_switch("--on", "", is_on);
    EXPECT_TRUE(options.parse(arguments));
  }

  Arguments folders, items;
  std::string name;
  std::int64_t count = 0;
  bool is_on = true;
};

std::string refusal(const Arguments& arguments, Habits habits = {}) {
  return error_from([&] { return Read{arguments, habits}; });
}

TEST(Options, ReadsEachSpellingOfAValueAndTheLastWins) {
  for (const Arguments& words : std::vector<Arguments>{{"--model-name", "a=b"},
                                                       {"--model-name=a=b"},
                                                       {"-n", "a=b"},
                                                       {"-n=a=b"},
                                                       {"-n", "x", "-n", "a=b"}})
    EXPECT_EQ(Read{words}.name, "a=b");
  EXPECT_EQ(Read{Arguments{"-nab"}}.name, "ab");
  EXPECT_EQ(Read(Arguments{"--model-count", "-3"}).count, -3);
}

TEST(Options, ASwitchTurnsOffAndTakesNoNextWord) {
  EXPECT_FALSE(Read{Arguments{"--no-on"}}.is_on);
  EXPECT_FALSE(Read{Arguments{"--on=false"}}.is_on);
  EXPECT_THAT(Read(Arguments{"--on", "here"}).folders, ElementsAre("here"));
  EXPECT_THAT(refusal({"--on=maybe"}), HasSubstr("--on: takes no value but true or false"));
}

TEST(Options, AListRunsToTheNextFlagAndAddsUp) {
  const Read read{{"a", "--list", "1", "-2", "--on", "b", "--list=3", "--", "--c"}};
  EXPECT_THAT(read.items, ElementsAre("1", "-2", "3"));
  EXPECT_THAT(read.folders, ElementsAre("a", "b", "--c"));
}

TEST(Options, AListLeavesTheLastWordToARequiredArgument) {
  Arguments items;
  std::string folder;
  Options options{"test", ""};
  options.add("folder", "DIR", "", folder).is_required = true;
  options.add("--list", "ITEM", "", items);
  ASSERT_TRUE(options.parse({"--list", "1", "2", "here"}));
  EXPECT_THAT(items, ElementsAre("1", "2"));
  EXPECT_EQ(folder, "here");
}

TEST(Options, HabitsAreOnlyForThoseWhoAsk) {
  EXPECT_EQ(Read({"--model-n", "a"}, {.prefixes = true}).name, "a");
  EXPECT_EQ(Read({"--model_name", "a_b"}, {.underscores = true}).name, "a_b");
  EXPECT_THAT(refusal({"--model-n", "a"}), HasSubstr("unknown flag --model-n"));
  EXPECT_THAT(refusal({"--model", "a"}, {.prefixes = true}), HasSubstr("--model-name or --model-count"));
}

TEST(Options, ARefusalNamesTheFlagButNoStrayWord) {
  EXPECT_THAT(refusal({"--model-name="}), HasSubstr("--model-name needs a value"));
  EXPECT_THAT(refusal({"--model-name", "--on"}), HasSubstr("--model-name needs a value"));
  EXPECT_THAT(refusal({"--model-count", "6"}),
              HasSubstr("--model-count: \"6\" is not a whole number from -5 to 5"));
  EXPECT_THAT(refusal({"--lsit=secret"}),
              testing::AllOf(HasSubstr("did you mean --list?"), testing::Not(HasSubstr("secret"))));
}

TEST(Options, AnyWordsAreReadOrRefused) {
  EXPECT_TRUE(rc::check([] {
    const auto word = rc::gen::element<std::string>("", "-", "--", "=", "-=", "--=", "--no-", "--on",
                                                    "--list", "-n", "--model", "x");
    try {
      const Read read{*rc::gen::container<Arguments>(word), {*rc::gen::arbitrary<bool>()}};
      RC_ASSERT(std::ranges::count(read.items, "--on") == 0);
    } catch (const UsageError& error) {
      RC_ASSERT(!error.diagnostics().front().problem.empty());
    }
  }));
}

}  // namespace
}  // namespace inferometer::flags
