#include <cstdint>
#include <string_view>

#include "base/error.hpp"
#include "net/tunnel.hpp"

// The input is a proxy's address, a list of exceptions and a proxy's reply, all in one.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  net::TunnelReply reply;
  if (reply.feed(input) == net::HttpParser::Progress::failed) reply.failure();
  try {
    proxy_for("https://10.0.0.1", "gate", input);
    proxy_for("https://llm.example", input, input);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
