#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.hpp"
#include "wire/body_writer.hpp"
#include "wire/streams.hpp"

namespace inferometer::wire {
namespace {

using testing::HasSubstr;

std::string rerank_body(const Request& request, std::int64_t documents) {
  Plan plan;
  plan.api = {.type = ApiType::rerank, .documents = documents};
  plan.server.model = "m";
  return BodyWriter{plan}.body(request);
}

TEST(Rerank, EachDocumentStartsAtAnotherWordOfTheSecondHalf) {
  EXPECT_EQ(rerank_body({.prompt = "a b c d e f"}, 3),
            R"({"model": "m", "query": "a b c", "documents": ["d e f", "e f d", "f d e"]})");
  EXPECT_EQ(rerank_body({.prompt = "a b "}, 2), R"({"model": "m", "query": "a", "documents": ["b", "b"]})");
}

TEST(Rerank, ATextWithoutSpacesIsCutBetweenCharacters) {
  EXPECT_EQ(rerank_body({.prompt = "一二三四"}, 2),
            R"({"model": "m", "query": "一二", "documents": ["三四", "四三"]})");
}

TEST(Rerank, RefusesWhatCannotBeCut) {
  EXPECT_THAT(error_from([] { return rerank_body({.prompt = "a"}, 1); }), HasSubstr("too short"));
  EXPECT_THAT(error_from([] { return rerank_body({.prompt_ids = {1, 2}}, 1); }), HasSubstr("token ids"));
}

TEST(Rerank, CountsThePromptWhereverTheServerDoes) {
  const auto usage_of = [](const std::string& body) {
    const Reply reply = decoded(ApiType::rerank, body);
    EXPECT_EQ(error_of(reply), "none");
    EXPECT_FALSE(reply.generated);
    return reply.usage;
  };
  const std::string results = R"({"results": [{"index": 0, "relevance_score": 0}])";
  EXPECT_EQ(usage_of(results + R"(, "usage": {"prompt_tokens": 7, "total_tokens": 7}})"), Usage{7});
  EXPECT_EQ(usage_of(results + R"(, "usage": {"total_tokens": 9}})"), Usage{9});
  EXPECT_EQ(usage_of(results + "}"), Usage{});
  const std::string counted = R"({"score": 1, "meta_info": {"prompt_tokens": 4}})";
  EXPECT_EQ(usage_of('[' + counted + ',' + counted + ']'), Usage{8});
  EXPECT_EQ(usage_of('[' + counted + R"(, {"score": 0}])"), Usage{});
}

TEST(Rerank, AReplyWithoutScoresFails) {
  for (const char* body : {"{}", "[]", R"({"results": []})", R"({"results": [{"index": 0}]})",
                           R"({"results": [{"relevance_score": 1}, {"relevance_score": NaN}]})"}) {
    EXPECT_THAT(error_of(decoded(ApiType::rerank, body)), HasSubstr("no reply of /v1/rerank")) << body;
  }
}

}  // namespace
}  // namespace inferometer::wire
