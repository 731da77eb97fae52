#include <cstdlib>

#include "base/error.hpp"
#include "sim/model/profile.hpp"

// Any file is refused, or gives steps that take time.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto profile = inferometer::sim::parse_profile({reinterpret_cast<const char*>(data), size}, "fuzz");
    inferometer::sim::StepLoad load;
    load.add_prefill(0, inferometer::sim::context_length(profile, std::nullopt));
    if (profile.scheduler.batching->cost.of(load).count() <= 0) std::abort();
  } catch (const inferometer::Error&) {  // NOLINT(bugprone-empty-catch): refusing is a right answer.
  }
  return 0;
}
