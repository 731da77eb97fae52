#include "remote/hub.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace inferometer::remote {
namespace {

TEST(HubRetries, WaitAsLongAsTheHubAsksWithinLimits) {
  EXPECT_EQ(retry_delay({.status = 503}, 1), 250ms);
  EXPECT_EQ(retry_delay({.failure = HttpFailure::broken}, 3), 1s);
  EXPECT_EQ(
      retry_delay({.status = 429, .headers = {{"Retry-After", "3"}, {"ratelimit", R"("api";r=0;t=55)"}}}, 1),
      56s);
  EXPECT_EQ(retry_delay({.status = 503, .headers = {{"Retry-After", "3"}}}, 1), 3s);
  EXPECT_EQ(retry_delay({.status = 429, .headers = {{"RateLimit", R"("api";r=0;t=300)"}}}, 1), 301s);
  EXPECT_EQ(retry_delay({.status = 429, .headers = {{"Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT"}}}, 1),
            0s);
  EXPECT_FALSE(retry_delay({.status = 429, .headers = {{"RateLimit", "t=18446744073709551615"}}}, 1));
  EXPECT_FALSE(retry_delay({.status = 429, .headers = {{"Retry-After", "361"}}}, 1));
  EXPECT_FALSE(retry_delay({.status = 503}, 4));
  EXPECT_FALSE(retry_delay({.status = 403}, 1));
  EXPECT_FALSE(retry_delay({.failure = HttpFailure::unreachable}, 1));
}

TEST(HubCache, NoAcceptedNameLeavesItsFolder) {
  EXPECT_TRUE(is_inner_path("data/..a/b.json"));
  EXPECT_TRUE(rc::check([] {
    const auto name =
        *rc::gen::resize(6, rc::gen::container<std::string>(rc::gen::element('.', '.', '/', 'a')));
    const std::string path = (std::filesystem::path{"/cache/folder"} / name).lexically_normal();
    if (is_inner_path(name) || is_blob_name(name)) RC_ASSERT(path == "/cache/folder/" + name);
  }));
}

}  // namespace
}  // namespace inferometer::remote
