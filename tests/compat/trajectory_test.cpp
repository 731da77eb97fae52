#include "compat/endpoints/data/trajectory.hpp"

#include <gmock/gmock.h>

#include "compat/endpoints/data/blake2b.hpp"

namespace inferometer::compat::endpoints {
namespace {

TEST(Blake2b, EqualsPythonsAroundEachBlockBoundary) {
  EXPECT_EQ(blake2b_hex("1", 2), "4461");
  EXPECT_EQ(blake2b_hex("", 2), "b1fe");
  EXPECT_EQ(blake2b_hex(std::string(127, 'x'), 8), "8e70a0af447c4ffc");
  EXPECT_EQ(blake2b_hex(std::string(128, 'x'), 8), "901ce374e8e12402");
  EXPECT_EQ(blake2b_hex(std::string(129, 'x'), 8), "18de14b9d8eea5a3");
  EXPECT_EQ(blake2b_hex(std::string(256, 'x'), 8), "1350ad21b0246597");
  EXPECT_EQ(blake2b_hex(std::string(1000, 'x'), 20), "dc2d4a8a1295e4ac12b98b7a691d62d0aadad087");
}

constexpr const char* asking = R"({"turn": 1, "role": "user", "content": "Hi"})";
constexpr const char* calling_rows =
    R"({"turn": 2, "role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "f"}}]})";

Trajectory read(std::initializer_list<const char*> rows) {
  Trajectory trajectory;
  for (const char* row : rows) trajectory.add(workload::parse_json(row));
  return trajectory;
}

TEST(Trajectory, LaterTurnsKeepTheFirstRowsToolsAndLimit) {
  const Trajectory trajectory = read(
      {R"({"turn": 1.0, "role": "user", "content": "Hi", "tools": [{}], "max_new_tokens": 7})", calling_rows,
       R"({"turn": 3, "role": "tool", "tool_results": [{"tool_call_id": "a", "content": ""}], "max_tokens": 9})",
       R"({"turn": 4, "role": "user", "content": "And?", "delay_seconds": 0.5, "tools": null})"});
  const std::vector<Trajectory::Step>& steps = trajectory.steps();
  ASSERT_EQ(steps.size(), 3);
  EXPECT_EQ(steps[1].max_tokens, 9);
  EXPECT_EQ(steps[1].messages.size(), 2);
  EXPECT_EQ(steps[2].max_tokens, 7);
  EXPECT_EQ(steps[2].delay, 500ms);
  EXPECT_EQ(steps[2].fields.at(0).json, "[{}]");
}

TEST(Trajectory, NamesWhatIsWrongWithARow) {
  const auto expect_refusal = [](std::initializer_list<const char*> rows, const char* words) {
    EXPECT_THAT([&] { read(rows); }, testing::ThrowsMessage<workload::BadRow>(testing::HasSubstr(words)));
  };
  expect_refusal({calling_rows}, R"("turn" must be 1)");
  expect_refusal({R"({"turn": 1, "role": "assistant", "content": "x"})"}, "must start with a user's");
  expect_refusal({R"({"turn": 1, "role": "user"})"}, R"(needs "content")");
  expect_refusal({R"({"turn": 1, "role": "user", "content": "x", "delay_seconds": -1})"}, "delay_seconds");
  expect_refusal({asking, R"({"turn": 2, "role": "user", "content": "x"})"}, "two rows");
  expect_refusal({asking, R"({"turn": 2, "role": "assistant"})"}, "an assistant's row needs");
  expect_refusal({asking, calling_rows, R"({"turn": 3, "role": "user", "content": "x"})"},
                 "a tool's row must follow");
  expect_refusal({asking, calling_rows, R"({"turn": 3, "role": "tool", "tool_results": [{}]})"},
                 "tool_call_id");
  EXPECT_THROW(conversation_id_of(workload::parse_json(R"({"conversation_id": "a\r\nb: c"})")),
               workload::BadRow);
}

}  // namespace
}  // namespace inferometer::compat::endpoints
