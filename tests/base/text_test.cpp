#include "base/text.hpp"

#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/secrets.hpp"
#include "base/time.hpp"
#include "base/utf8.hpp"

namespace inferometer {
namespace {

TEST(Printable, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2Jb\nc\xff\xc2\x9b"), R"(a\u001b[2Jb\nc\xff\u009b)");
  EXPECT_EQ(printable("na\u00efve \u4e16\u754c"), "na\u00efve \u4e16\u754c");
}

TEST(Redact, LeavesNoEightCharactersOfASecretWhereverTheTextIsCut) {
  const std::string key = "q7Zr/81xKw+Lm3Vb09TyUc5e";
  const std::array secrets{"Api-Key " + key};
  for (const std::string whole :
       {"bad key q7Zr/81xKw+Lm3Vb09TyUc5e, sorry", "key=q7Zr%2F81xKw%2BLm3Vb09TyUc5e&"}) {
    for (std::size_t cut = 0; cut <= whole.size(); ++cut) {
      for (std::string text : {excerpt(whole, cut), whole.substr(0, cut), whole.substr(cut)}) {
        redact(text, secrets);
        for (std::size_t at = 0; at + 8 <= key.size(); ++at)
          EXPECT_EQ(text.find(key.substr(at, 8)), std::string::npos) << text;
      }
    }
  }
}

TEST(Redact, LeavesTextThatOnlyStartsLikeASecret) {
  std::string text = "the production line has a key, and a Bearer";
  redact(text, std::array<std::string, 2>{"production-key-81xKw", "Bearer 81xKwLm3"});
  EXPECT_EQ(text, "the production line has a key, and a Bearer");
}

TEST(Excerpt, CutsBetweenCharacters) {
  EXPECT_EQ(excerpt("a\u00e9b", 2), "a...");
  EXPECT_EQ(excerpt("abc", 3), "abc");
}

TEST(NearMiss, FindsSlipsButNotOtherWords) {
  constexpr std::array<std::string_view, 3> words{"concurrency", "rate", "duration"};
  EXPECT_EQ(near_miss("concurency", words), "concurrency");
  EXPECT_EQ(near_miss("rtae", words), "rate");
  EXPECT_EQ(near_miss("Duration", words), "duration");
  EXPECT_EQ(near_miss("name", words), std::nullopt);
}

TEST(Counts, AreGroupedAndInflected) {
  EXPECT_EQ(count_of(1, "request"), "1 request");
  EXPECT_EQ(count_of(1'234'567, "request"), "1,234,567 requests");
  EXPECT_EQ(with_commas(999), "999");
}

TEST(Utf8, EveryCharacterSurvivesARoundTrip) {
  for (char32_t code = 0; code <= 0x10FFFF; code += code < 0x11000 ? 1 : 257) {
    std::string text;
    append_utf8(text, code);
    const Utf8Character read = read_utf8(text);
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    ASSERT_TRUE(surrogate ? !read.valid : read.code == code && read.size == text.size())
        << std::uint32_t{code};
  }
}

TEST(Utf8, OverlongAndCutFormsAreNotValid) {
  for (const char* text : {"\xC0\x80", "\xE0\x80\x80", "\xF4\x90\x80\x80", "\xE4\xB8", "\x80"}) {
    EXPECT_FALSE(is_valid_utf8(text)) << printable(text);
  }
}

TEST(JsonString, EscapesAtEveryPositionOfALongText) {
  const std::vector<std::pair<std::string, std::string>> cases{{"\"", "\\\""},       {"\\", "\\\\"},
                                                               {"\n", "\\n"},        {"\x01", "\\u0001"},
                                                               {"\u00e9", "\u00e9"}, {"\xff", "\ufffd"}};
  for (const auto& [raw, escaped] : cases) {
    for (std::size_t at = 0; at <= 20; ++at) {
      EXPECT_EQ(json_string(std::string(20, 'x').insert(at, raw)),
                '"' + std::string(20, 'x').insert(at, escaped) + '"');
    }
  }
}

TEST(Base64, PadsToWholeGroups) {
  EXPECT_EQ(base64(""), "");
  EXPECT_EQ(base64("u"), "dQ==");
  EXPECT_EQ(base64("u:"), "dTo=");
  EXPECT_EQ(base64("u:\xff\xfe"), "dTr//g==");
}

TEST(Redact, BlanksPlainAndJsonEscapedSecrets) {
  const std::vector<std::string> secrets{"sk-123456", "pass\"word", "key"};
  std::string text = R"(bad key sk-123456, sk-123456 or pass\"word)";
  redact(text, secrets);
  EXPECT_EQ(text, "bad key [redacted], [redacted] or [redacted]");
}

TEST(Redact, BlanksASecretHoweverItsSignsAreEscaped) {
  for (const char* spelling : {R"(ab\/cd+e&f=)", R"(ab\\\/cd\u002Be\u0026f\\u003d)", "ab%2Fcd%2be%26f%3D",
                               "ab&#x2F;cd&#43;e&amp;f="}) {
    std::string text = std::string{"100% & \\ "} + spelling + " ab/cd\\";
    redact(text, std::vector<std::string>{"ab/cd+e&f="});
    EXPECT_EQ(text, "100% & \\ [redacted] ab/cd\\") << spelling;
  }
}

TEST(Redact, BlanksShortSecretsOnlyWhereTheyStandAlone) {
  std::string text = "k3y99, k3y999, Bearer x, an x";
  redact(text, std::vector<std::string>{"k3y99", "x"});
  EXPECT_EQ(text, "[redacted], k3y999, Bearer [redacted], an x");
}

TEST(Diagnostic, SaysWhereWhatAndWhatToDo) {
  EXPECT_STREQ(Error(Diagnostic{"run.yaml", 12, "unknown key", "remove it"}).what(),
               "run.yaml:12: error: unknown key\n  hint: remove it");
}

TEST(Durations, NeedAUnit) {
  EXPECT_EQ(parse_duration("250us"), 250us);
  EXPECT_EQ(parse_duration("1m30.5s"), 90'500ms);
  EXPECT_EQ(parse_duration("0"), 0s);
  for (const char* text : {"", "5", "-1s", "infs", "1e30s", "ms", "1 s"})
    EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(Durations, AreDescribedInAFittingUnit) {
  EXPECT_EQ(describe_duration(12'500us), "12.5 ms");
  EXPECT_EQ(describe_duration(999'900us), "1 s");
  EXPECT_EQ(describe_duration(125s), "2 min 5 s");
}

}  // namespace
}  // namespace inferometer
