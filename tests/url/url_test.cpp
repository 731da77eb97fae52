#include "url/url.hpp"

#include <gtest/gtest.h>

#include <tuple>

namespace inferometer {
namespace {

TEST(Url, IsSplitAsItWasWritten) {
  const auto [scheme, login, authority, path, query] = split_url("HTTP://ana:p@ss@127.1:080/a|b/../%zz?c=/d");
  EXPECT_EQ(std::tuple(scheme, login, authority, path, query),
            std::tuple("HTTP", "ana:p@ss", "127.1:080", "/a|b/../%zz", "c=/d"));
}

TEST(Url, OnlyWholeEscapesAreDecoded) {
  EXPECT_EQ(percent_decoded(std::string{"%41\0%2f%zz%4", 12}), (std::string{"A\0/%zz%4", 8}));
  EXPECT_EQ(percent_decoded({}), "");
}

TEST(Url, AnOriginHasNoSecretAndNoDefaultPort) {
  EXPECT_EQ(origin_of("https://user:pass@Hub.Example:443/a?signature=1"), "https://hub.example");
  EXPECT_EQ(origin_of("http://hub.example:443"), "http://hub.example:443");
  EXPECT_EQ(origin_of("ftp://hub.example"), "");
  EXPECT_EQ(resolve_url("https://hub.example/a/b", "/c?d=%22e%22"), "https://hub.example/c?d=%22e%22");
  EXPECT_EQ(percent_encoded("a b/é?", "/"), "a%20b/%C3%A9%3F");
}

}  // namespace
}  // namespace inferometer
