#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "conformance/checker.hpp"

// The input is a grammar, and after the last line break, a reply. No start of a valid reply is invalid.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::size_t end = input.rfind('\n');
  conformance::Checker checker{{ConstraintKind::grammar, std::string{input.substr(0, end)}}};
  const std::string_view reply = input.substr(end + 1);
  if (checker.judge(reply, false).verdict == Conformance::valid &&
      checker.judge(reply.substr(0, reply.find(' ')), true).verdict == Conformance::invalid)
    std::abort();
  return 0;
}
