#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "conformance/checker.hpp"

// The input is a constraint, and after the first line break, a reply.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::size_t end = input.find('\n');
  for (const ConstraintKind kind : {ConstraintKind::schema, ConstraintKind::regex, ConstraintKind::choice}) {
    conformance::Checker checker{{kind, std::string{input.substr(0, end)}}};
    const Conformance ended = checker.judge(input.substr(end + 1), false).verdict;
    const Conformance cut = checker.judge(input.substr(end + 1), true).verdict;
    if (ended == Conformance::truncated || (ended == Conformance::valid) != (cut == Conformance::valid))
      std::abort();
  }
  return 0;
}
