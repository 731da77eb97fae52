#include <cstdint>
#include <string_view>

#include "base/error.hpp"
#include "report/analysis/plots.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  try {
    const report::PlotLine line{report::parse_stage_point({reinterpret_cast<const char*>(data), size})};
    report::plots_of({&line, 1}, true);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
