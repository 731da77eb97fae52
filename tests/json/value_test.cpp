#include "json/value.hpp"

#include <gtest/gtest.h>

namespace inferometer::json {
namespace {

TEST(JsonValue, NumbersCanKeepTheirSpelling) {
  constexpr std::string_view text = R"({"a\"1":[1.50,-0,"2",1E2,true,123456789012345678901234567890],"b":7})";
  EXPECT_EQ(parse(text, {.as_written = true}).compact(), text);
  EXPECT_FALSE(try_parse(text));
  for (const char* wrong : {"01", "-", "1.", "[1 2]", "1e999", "+1", "1-2"})
    EXPECT_FALSE(try_parse(wrong, {.as_written = true})) << wrong;
}

TEST(JsonValue, AFractionOfZeroIsKept) { EXPECT_EQ(parse("[1.0,1]").compact(), "[1.0,1]"); }

TEST(JsonValue, EqualValuesGetOneSpelling) {
  Value value = parse(R"({"b":1,"a":[1.50,1E2,-0,18446744073709551615],"b":2})", {.as_written = true});
  standardize(value);
  EXPECT_EQ(value.compact(), R"({"a":[1.5,100.0,0,18446744073709551615],"b":2})");
}

TEST(JsonValue, EachLimitHasItsOwnFault) {
  EXPECT_THROW(parse("[[[1]]]", {.max_depth = 2}), TooDeep);
  EXPECT_THROW(parse(std::string(5000, '[') + std::string(5000, ']')), TooDeep);
  EXPECT_THROW(parse("[1,2]", {.max_values = 2}), TooManyValues);
}

}  // namespace
}  // namespace inferometer::json
