#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "remote/prometheus/stored_series.hpp"

// Whatever Prometheus answers, a bucket's count is never negative or missing.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace remote = inferometer::remote;
  try {
    std::vector<remote::StoredSeries> native;
    remote::add_stored_series({reinterpret_cast<const char*>(data), size}, 0, native);
    for (const remote::StoredSeries& series : remote::as_classic(native, "_bucket")) {
      if (series.points.empty() || series.points.back().value < 0) std::abort();
    }
  } catch (const inferometer::Error&) {
    return 0;
  }
  return 0;
}
