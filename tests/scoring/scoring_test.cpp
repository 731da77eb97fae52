#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "scoring/extract.hpp"
#include "scoring/marks.hpp"

namespace inferometer::scoring {
namespace {

std::string answer(Extractor extractor, std::string reply) {
  return extract(extractor, {.reply = std::move(reply)}).value_or("(none)");
}

std::string repeated(const std::string& piece, std::size_t times) {
  std::string text;
  for (std::size_t i = 0; i < times; ++i) text += piece;
  return text;
}

double score(const Marks& marks) { return marks.share(marks.earned, marks.samples); }

TEST(BoxedMath, TakesTheLastBoxOrElseTheLastNumber) {
  const auto found = [](const char* reply) { return answer(Extractor::boxed_math, reply); };
  EXPECT_EQ(found(R"(\boxed{1}, no: \framebox{ 2 } \boxed{} 3)"), "2");
  EXPECT_EQ(found(R"(\boxed{x = 4, 17})"), "17");
  EXPECT_EQ(found(R"(\boxed{\frac{1}{2}})"), R"(\frac{1)");
  EXPECT_EQ(found("12 or 345. \\boxed{"), "345");
  EXPECT_EQ(found("7"), "7");
  EXPECT_EQ(found("no idea"), "(none)");
}

TEST(Abcd, AClearerFormWinsWhereverItStands) {
  const std::vector<std::string> forms{"so **Answer:** ?", "\nAnswer: **?**", "the answer (?)",
                                       "my answer - ?",    "option ?",        R"(\boxed{\text{?}})",
                                       "so [?]",           "so __?__",        R"(\textbf{?})",
                                       "so **?) ten**",    "\n? it is"};
  const auto with = [](std::string form, char letter) { return form.replace(form.find('?'), 1, 1, letter); };
  for (std::size_t clear = 0; clear < forms.size(); ++clear) {
    EXPECT_EQ(answer(Extractor::abcd, "so " + with(forms[clear], 'C')), "choice3") << forms[clear];
    for (std::size_t vague = clear + 1; vague < forms.size(); ++vague) {
      const std::string reply = with(forms[vague], 'A') + "; " + with(forms[clear], 'D');
      EXPECT_EQ(answer(Extractor::abcd, reply), "choice4") << reply;
    }
  }
}

TEST(Abcd, FindsAnAnswerThatIsStatedInASentence) {
  for (const char* reply :
       {"The answer is C", "the answer is c.", "Based on that, the correct answer is: **C**",
        "A is out, and so is option B. The answer would be (C).", "The correct option is C, as...",
        "Maybe the answer is A. No, the answer is C.", R"(Maybe the answer is A. No: \boxed{C})",
        "To answer a question: the answer's C", "\u7B54\u6848\u662FC\u3002"})
    EXPECT_EQ(answer(Extractor::abcd, reply), "choice3") << reply;
  for (const char* reply : {"The answer is a prime", "The answer is not C", "The answer isn't B",
                            "The answer is Denmark", "Because it floats", "Answer: Both fail"})
    EXPECT_EQ(answer(Extractor::abcd, reply), "(none)") << reply;
}

TEST(Abcd, KnowsWhereWordsEnd) {
  EXPECT_EQ(answer(Extractor::abcd, "my answer:\u202Fb."), "choice2");
  EXPECT_EQ(answer(Extractor::abcd, "my answer: b\u00E9b\u00E9, f(A), option Delta"), "(none)");
  EXPECT_EQ(answer(Extractor::abcd, "**c"), "choice3");
  EXPECT_EQ(answer(Extractor::abcd, ""), "(none)");
  EXPECT_EQ(spelled_for(Extractor::abcd, " b"), "choice2");
  EXPECT_EQ(spelled_for(Extractor::abcd, "choice2"), "choice2");
  EXPECT_EQ(spelled_for(Extractor::identity, "B"), "B");
}

TEST(PythonCode, PrefersTheLastPythonFence) {
  const auto found = [](const char* reply) { return answer(Extractor::python_code, reply); };
  EXPECT_EQ(found("```python\na\n``` ```python\nb\n  c\n``` ```\nd\n```"), "b\n  c");
  EXPECT_EQ(found("```\na\n``` ```Py \n\n  b\n``` ```"), "  b");
  EXPECT_EQ(found("```python\nnever closed"), "(none)");
}

TEST(FunctionCall, EveryFormHasOneSpelling) {
  const std::string spelled = R"([{"arguments":{"a":[1,-2.5,null],"b":{"it's":true}},"name":"f"}])";
  const std::string arguments = R"({"b": {"it's": true}, "a": [1, -2.5, null]})";
  EXPECT_EQ(extract(Extractor::function_call, {.reply = "g(x=1)", .calls = {{"f", arguments}}}), spelled);
  EXPECT_EQ(answer(Extractor::function_call, R"([{"name": "f", "arguments": )" + arguments + "}]"), spelled);
  const std::string python = R"(Use f(x) (see above): f(b={'it\'s': True}, a=(1, -2.5, None),))";
  EXPECT_EQ(answer(Extractor::function_call, python), spelled);
  EXPECT_EQ(spelled_for(Extractor::function_call, python), spelled);
  EXPECT_EQ(answer(Extractor::function_call, R"([{"function": {"name": "g", "arguments": "{}"}}])"),
            R"([{"arguments":{},"name":"g"}])");
  EXPECT_EQ(answer(Extractor::function_call, "[1, 2] f(a=oops)"), "(none)");
}

// Quadratic time on any of these would outlast the test's limit, and recursion would overflow the stack.
TEST(Extractors, GetThroughLongOddReplies) {
  for (const char* piece :
       {"\n", " ", "\\boxed{", "**", "answer ", "( ", "```python", "f(a=", "f(a='", "[", "f(a=["}) {
    const Sample sample{.reply = repeated(piece, 200'000)};
    EXPECT_EQ(extract(Extractor::boxed_math, sample), std::nullopt) << piece;
    EXPECT_EQ(extract(Extractor::function_call, sample), std::nullopt) << piece;
    EXPECT_LE(extract(Extractor::abcd, sample).value_or(""), "choice1") << piece;
    EXPECT_EQ(extract(Extractor::python_code, sample).value_or(""), "") << piece;
  }
  const std::string deep = repeated("[", 200'000) + repeated("]", 200'000);
  EXPECT_EQ(answer(Extractor::function_call, R"([{"name": "f", "arguments": )" + deep + "}]"), "(none)");
}

TEST(Marks, OnlyStringMatchOverlooksSpaces) {
  EXPECT_EQ(score(mark(Scorer::pass_at_1, "42", "42")), 1);
  EXPECT_EQ(score(mark(Scorer::pass_at_1, " 42", "42")), 0);
  EXPECT_EQ(score(mark(Scorer::string_match, "\u00A042\n", " 42")), 1);
  EXPECT_EQ(score(mark(Scorer::string_match, "4 2", "42")), 0);
  EXPECT_EQ(score(mark(Scorer::string_match, std::nullopt, "")), 0);
}

TEST(Marks, CategoryF1PoolsTheLevels) {
  Marks marks = mark(Scorer::category_f1, R"({"category": "a > b"})", "a > b > c");
  marks += mark(Scorer::category_f1, R"({"category": "a > x > c > d"})", "a > b > c");
  marks += mark(Scorer::category_f1, "a > b", "a > b");
  // 3 levels are shared, of 2 + 4 + 2 named and 3 + 3 + 2 wanted.
  EXPECT_DOUBLE_EQ(score(marks), 3.0 / 8);
  EXPECT_EQ(marks.without_answer, 1);
  EXPECT_DOUBLE_EQ(marks.share(marks.earned, 6), 3.0 / 16);
}

TEST(Rouge, AlignsOnlyTheFirstWords) {
  const std::string text = repeated("word ", 2 * most_aligned_words);
  EXPECT_EQ(rouge(text, text), (std::array{1.0, 1.0, 0.5, 0.5}));
}

RC_GTEST_PROP(Rouge, OrderCanOnlyLowerAScore, ()) {
  const auto texts = rc::gen::container<std::string>(rc::gen::element('a', 'b', ' ', ' ', '\n'));
  const std::string reply = *texts;
  const std::string truth = *texts;
  const auto [words, pairs, in_order, by_line] = rouge(reply, truth);
  RC_ASSERT(words <= 1.0);
  RC_ASSERT(pairs <= 1.0);
  RC_ASSERT(in_order <= words);
  RC_ASSERT(by_line <= words);
  RC_ASSERT(rouge(truth, reply)[2] == in_order);
}

}  // namespace
}  // namespace inferometer::scoring
