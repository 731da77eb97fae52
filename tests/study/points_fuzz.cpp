#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "study/fit/points_file.hpp"
#include "workload/memory_bytes.hpp"

// Any file is refused, or gives loads that each have something to compare.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string_view bytes{reinterpret_cast<const char*>(data), size};
  try {
    auto text = input::open_text(std::make_unique<workload::MemoryBytes>(bytes, 7), "p.csv");
    for (const study::Measurement& one : study::parse_measured_file(std::move(text))) {
      const sim::Point& point = one.point;
      if (!(point.level > 0) || !(point.measured.ttft > 0 || point.measured.tpot > 0)) std::abort();
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): refusing is a right answer.
  }
  return 0;
}
