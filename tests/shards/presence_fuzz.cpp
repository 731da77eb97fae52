#include <cstdint>
#include <string_view>

#include "shards/member.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  try {
    const std::string_view text{reinterpret_cast<const char*>(data), size};
    records::Presence other = records::parse_presence(text);
    records::Presence own;
    own.shard = {0, 2};
    own.process = other.pact ? other.pact->processes.front() : 1;
    const WallTime time{24h * 20'000};
    shards::Member member{own, {.timeouts = {.join = 0s}}, time};
    for (int round = 0; round < 3; ++round, ++other.beat) {
      records::to_json(member.speak(time, 1s));
      member.hear(1, other, time);
      member.reflect(time, /*was_heard=*/true);
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
