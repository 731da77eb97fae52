#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <map>

#include "base/random.hpp"
#include "net/address.hpp"
#include "net/http_parser.hpp"
#include "net/platform.hpp"
#include "net/timer_queue.hpp"
#include "support/pieces.hpp"
#include "support/temp_folder.hpp"

namespace inferometer::net {
namespace {

using testing::HasSubstr;

TEST(TimerQueue, FiresWhatIsDueInOrderAfterAnySettingAndCancelling) {
  TimerQueue queue;
  std::vector<int> fired;
  std::list<Timer> timers;
  std::map<Instant, int> expected;
  Rng rng{3};
  for (int i = 0; i < 500; ++i) {
    timers.emplace_back(queue, [&fired, i] { fired.push_back(i); })
        .set(Instant{Duration(rng.below(1'000'000))});
  }
  int number = 0;
  for (Timer& timer : timers) {
    const Instant deadline{Duration(rng.below(1000) * 1000 + number)};
    timer.set(deadline);
    if (number % 3 == 0) timer.cancel();
    if (number % 3 != 0 && deadline <= Instant{600us}) expected[deadline] = number;
    ++number;
  }

  queue.run_due(Instant{600us});

  std::vector<int> order(expected.size());
  std::ranges::transform(expected, order.begin(), [](const auto& entry) { return entry.second; });
  EXPECT_EQ(fired, order);
  EXPECT_GT(queue.next_deadline(), Instant{600us});
}

TEST(TimerQueue, ATimerThatKeepsSettingItselfDoesNotHoldTheLoop) {
  TimerQueue queue;
  int fired = 0;
  Timer timer{queue, [&] {
                ++fired;
                timer.set(Instant{});
              }};
  timer.set(Instant{});
  queue.run_due(Instant{1s});
  EXPECT_EQ(fired, 1);
}

TEST(Url, IsTakenApart) {
  const Url url = parse_url("https://[::1]:8443/base");
  EXPECT_TRUE(url.tls);
  EXPECT_EQ(url.host, "::1");
  EXPECT_EQ(url.port, 8443);
  EXPECT_EQ(url.authority, "[::1]:8443");
  EXPECT_EQ(url.path, "/base");
  EXPECT_EQ(parse_url("http://[::1]").port, 80);
}

TEST(CpuQuota, IsTheTightestOfTheGroupAndItsParents) {
  const TempFolder root;
  std::filesystem::create_directories(root.path() / "pod/container");
  root.write("pod/container/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path(), "/pod/container"), std::nullopt);
  root.write("pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root.path(), "/pod/container"), 2.5);
}

TEST(CpuQuota, IsReadFromVersionOneGroups) {
  const TempFolder root;
  root.write("cpu.cfs_period_us", "100000\n");
  root.write("cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root.path(), "/docker/abc"), std::nullopt);
  root.write("cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(root.path(), "/docker/abc"), 0.5);
}

// Writes down what the parser reports.
class Transcript final : public HttpParser::Handler {
 public:
  std::string of(std::string_view bytes, Seed split) {
    HttpParser parser{HttpParser::Kind::response, *this};
    for (std::string_view piece : pieces_of(bytes, split)) {
      while (!piece.empty()) {
        const auto progress = parser.feed(piece);
        if (progress == HttpParser::Progress::failed) return "failed: " + parser.failure();
        if (progress == HttpParser::Progress::complete) text_ += parser.keep_alive() ? "<keep>" : "<close>";
      }
    }
    return text_ + (parser.finish() ? "<eof>" : "");
  }

  void on_status(int status) override { text_ += std::to_string(status) + ' '; }
  void on_body(std::string_view bytes) override { text_ += bytes; }

 private:
  std::string text_;
};

TEST(HttpParser, GivesTheSameMessagesHoweverTheBytesAreSplit) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nab\r\n1\r\nc\r\n0\r\nTrailer: 1\r\n\r\n"
       "HTTP/1.1 429 Busy\r\nContent-Length: 2\r\nConnection: close\r\n\r\nno",
       "200 abc<keep>429 no<close>"},
      {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\n\r\nto the end", "100 <keep>200 to the end<eof>"},
      {"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", "200 cut"},
      {"SSH-2.0-OpenSSH\r\n\r\n", "failed: bad version"}};
  for (const auto& [bytes, expected] : cases) {
    for (Seed split = 0; split < 50; ++split) EXPECT_EQ(Transcript{}.of(bytes, split), expected) << split;
  }
}

TEST(HttpParser, RefusesEndlessHeadersAndChunkLines) {
  const std::string filler(100'000, 'x');
  EXPECT_THAT(Transcript{}.of("HTTP/1.1 200 OK\r\nA: " + filler, 2), HasSubstr("64 KiB"));
  EXPECT_THAT(Transcript{}.of("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;" + filler, 2),
              HasSubstr("64 KiB"));
}

}  // namespace
}  // namespace inferometer::net
