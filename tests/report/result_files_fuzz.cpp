#include <cstddef>
#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "report/compare/comparison.hpp"
#include "report/compare/side.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer::report;
  const std::string json{reinterpret_cast<const char*>(data), size};
  try {
    Side side;
    if (json.starts_with('[')) {
      side.whole.attempts = inferometer::metrics::source_of(parse_per_request_file(json));
    } else {
      side = parse_result_file(json);
    }
    comparison_markdown(compare({.points = {{.runs = {side}}}}, {.points = {{.runs = {side}}}}, {}));
  } catch (const inferometer::Error&) {
    return 0;
  }
  return 0;
}
