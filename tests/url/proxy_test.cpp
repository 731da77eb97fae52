#include "url/proxy.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"
#include "support/errors.hpp"

namespace inferometer {
namespace {

using testing::HasSubstr;

bool is_direct(std::string_view url, std::string_view no_proxy = {}) {
  return !proxy_for(url, "gate:3128", no_proxy);
}

TEST(Proxy, IsNotForLoopbackOrPlainHttp) {
  for (const char* url : {"https://localhost:8443", "https://a.LOCALHOST", "https://127.9.0.1/v1",
                          "https://[::1]:1", "http://llm.example"})
    EXPECT_TRUE(is_direct(url)) << url;
  for (const char* url :
       {"https://llm.example", "https://128.0.0.1", "https://localhost.example", "https://[::2]"})
    EXPECT_FALSE(is_direct(url)) << url;
}

TEST(Proxy, IsNotForWhatNoProxyNames) {
  for (const char* list :
       {"*", "a.test, corp.example", ".corp.example", "*.CORP.example", "llm.corp.example:443"})
    EXPECT_TRUE(is_direct("https://llm.corp.example/v1", list)) << list;
  for (const char* list : {",", ".", "orp.example", "corp", "llm.corp.example:80", "0.0.0.0/0"})
    EXPECT_FALSE(is_direct("https://llm.corp.example/v1", list)) << list;
  for (const char* list : {"10.1.2.3", "10.0.0.0/8", "10.1.2.2/31", "10.1.2.3:8443"})
    EXPECT_TRUE(is_direct("https://10.1.2.3:8443", list)) << list;
  for (const char* list : {"2.3", "10.1.2.0/31", "10.1.2.3/33", "10.0.0.0/x", "::/0"})
    EXPECT_FALSE(is_direct("https://10.1.2.3:8443", list)) << list;
  EXPECT_TRUE(is_direct("https://[fd00::7]", "fd00::/8"));
}

TEST(Proxy, IsReadWithItsLogin) {
  const Proxy proxy = proxy_for("https://a.example", " http://ana:p%40ss@[fd00::1]:8080/ ", "").value();
  EXPECT_EQ(std::tuple(proxy.authority(), proxy.login), std::tuple("[fd00::1]:8080", "ana:p@ss"));
  EXPECT_EQ(proxy_for("https://a.example", "gate", "")->authority(), "gate:80");
}

TEST(Proxy, ThatCannotBeUsedIsRefusedWithoutQuotingIt) {
  for (const char* text :
       {"socks5://ana:hunter2@gate:1080", "https://gate", "http://ana:hunter2@", "gate:99999", "gate:0"}) {
    EXPECT_THAT(error_from([&] { proxy_for("https://a.example", text, ""); }),
                testing::AllOf(HasSubstr("HTTPS_PROXY"), testing::Not(HasSubstr("hunter2"))))
        << text;
  }
}

TEST(Proxy, AnEntryCoversItsHostWhateverStandsBesideIt) {
  constexpr std::string_view letters = "a1.:/[]*, %";
  Rng rng{1};
  for (int trial = 0; trial < 2000; ++trial) {
    std::string noise(rng.below(12), ' ');
    for (char& letter : noise) letter = letters[rng.below(letters.size())];
    EXPECT_TRUE(is_direct("https://llm.example", noise + ",llm.example")) << noise;
    EXPECT_TRUE(is_direct("https://10.0.0.1", noise + " 10.0.0.0/24")) << noise;
  }
}

}  // namespace
}  // namespace inferometer
