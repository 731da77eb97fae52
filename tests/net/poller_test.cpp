#include "net/poller.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <string>

#include "base/file.hpp"
#include "net/platform.hpp"

namespace inferometer::net {
namespace {

// Our end of a connection, and the peer's.
struct Link final : Watcher {
  explicit Link(Poller& poller) {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    ours = Descriptor{ends[0]};
    peer = Descriptor{ends[1]};
    EXPECT_TRUE(poller.watch(ours.get(), *this, Interest::writable));
    poller.await(ours.get(), Interest::bytes);
  }

  void on_ready() override { ++readied; }
  void on_received(const Received& received) override {
    text += received.bytes;
    if (received.bytes.empty()) on_end();
  }
  std::size_t say(std::string_view bytes) const {
    return static_cast<std::size_t>(std::max<ssize_t>(::write(peer.get(), bytes.data(), bytes.size()), 0));
  }

  Descriptor ours, peer;
  std::string text;
  int readied = 0;
  std::function<void()> on_end = [] { ADD_FAILURE() << "the link ended"; };
};

class Pollers : public testing::TestWithParam<decltype(&make_epoll_poller)> {
 protected:
  void SetUp() override {
    if (!poller) GTEST_SKIP() << "this system has no io_uring";
  }

  Poller::Round round() const {
    poller->fetch(false);
    return poller->dispatch([] {});
  }

  std::unique_ptr<Poller> poller = GetParam()();
};

INSTANTIATE_TEST_SUITE_P(Both, Pollers, testing::Values(make_epoll_poller, make_uring_poller));

TEST_P(Pollers, OneRoundReadsEverySocketThatHadBytes) {
  std::deque<Link> links;
  for (int i = 0; i < 400; ++i) links.emplace_back(*poller);
  round();
  for (const Link& link : links) link.say("token");
  round();
  for (const Link& link : links) ASSERT_EQ(link.text, "token");
}

TEST_P(Pollers, LongRepliesComeWholeAndInOrderBeforeTheirEnds) {
  std::string reply;
  for (int i = 0; reply.size() < 150'000; ++i) reply += std::to_string(i);
  std::deque<Link> links;
  std::size_t ended = 0;
  std::vector<std::size_t> sent;
  for (int i = 0; i < 30; ++i) {
    Link& link = links.emplace_back(*poller);
    link.on_end = [&, fd = link.ours.get()] {
      poller->forget(fd);
      ++ended;
    };
    sent.push_back(link.say(reply));
    link.peer = {};
  }
  for (int rounds = 0; rounds < 1000 && ended < links.size(); ++rounds) round();
  EXPECT_EQ(ended, links.size());
  for (std::size_t i = 0; i < links.size(); ++i) ASSERT_EQ(links[i].text, reply.substr(0, sent[i]));
}

TEST_P(Pollers, AForgottenSocketClosesAndLeavesNothingForTheNextWithItsNumber) {
  Link first{*poller};
  round();
  first.say("late");
  poller->fetch(false);
  const int number = first.ours.get();
  poller->forget(number);
  first.ours = {};
  const Link second{*poller};
  ASSERT_EQ(second.ours.get(), number);
  poller->dispatch([] {});
  second.say("own");
  round();
  EXPECT_EQ(first.text, "");
  EXPECT_EQ(second.text, "own");
  EXPECT_EQ(::send(first.peer.get(), "x", 1, MSG_NOSIGNAL), -1);
}

TEST_P(Pollers, AReadOutOfTurnKeepsTheOrderAndTheWatch) {
  const Link link{*poller};
  round();
  link.say("a");
  EXPECT_EQ(poller->receive_now(link.ours.get()), 1U);
  round();
  link.say("b");
  round();
  EXPECT_EQ(link.text, "ab");
}

TEST_P(Pollers, ABlockedWriterIsToldWhenThereIsRoom) {
  Link link{*poller};
  round();
  std::string block(4096, 'x');
  while (::write(link.ours.get(), block.data(), block.size()) > 0) link.readied = 0;
  poller->await(link.ours.get(), Interest::writable);
  round();
  EXPECT_EQ(link.readied, 0);
  while (::read(link.peer.get(), block.data(), block.size()) > 0) ASSERT_EQ(link.readied, 0);
  round();
  EXPECT_GT(link.readied, 0);
}

TEST(Sleeper, IsWokenOnlyByTheSocketsThatAskedAndByTheAlarm) {
  const std::unique_ptr<Poller> poller = make_epoll_poller();
  Alarm alarm;
  Sleeper sleeper{alarm};
  const std::array links{Link{*poller}, Link{*poller}, Link{*poller}};
  for (const Link& link : links) {
    sleeper.wake_for(link.ours.get(), true, false);
    link.say("x");
  }
  sleeper.wake_for(links[0].ours.get(), false, false);
  sleeper.wake_for(links[2].ours.get(), false, false);
  const std::span<const int> readable = sleeper.sleep(1h);
  EXPECT_EQ(std::vector(readable.begin(), readable.end()), std::vector{links[1].ours.get()});
  sleeper.wake_for(links[1].ours.get(), false, false);
  alarm.ring();
  EXPECT_TRUE(sleeper.sleep(1h).empty());
}

}  // namespace
}  // namespace inferometer::net
