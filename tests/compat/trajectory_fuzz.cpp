#include <cstdint>
#include <cstdlib>

#include "compat/endpoints/data/trajectory.hpp"
#include "input/lines.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  using namespace compat::endpoints;
  Trajectory trajectory;
  try {
    for (std::string_view text{reinterpret_cast<const char*>(data), size}; !text.empty();) {
      const json::Value row = workload::parse_json(input::take_line(text));
      if (!conversation_id_of(row).empty()) trajectory.add(row);
    }
  } catch (const workload::BadRow& bad) {
    if (*bad.what() == 0) std::abort();
  }
  for (const Trajectory::Step& step : trajectory.steps()) {
    if (step.messages.empty() || step.delay.count() < 0 || step.max_tokens.value_or(1) < 1) std::abort();
  }
  return 0;
}
