#include <cstdint>
#include <cstdlib>

#include "input/lines.hpp"
#include "sessions/trajectory.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer::workload;
  Trajectory trajectory;
  try {
    for (std::string_view text{reinterpret_cast<const char*>(data), size}; !text.empty();) {
      const json::Value row = parse_json(inferometer::input::take_line(text));
      if (!conversation_id_of(row).empty()) trajectory.add(row);
    }
  } catch (const BadRow& bad) {
    if (*bad.what() == 0) std::abort();
  }
  for (const Trajectory::Step& step : trajectory.steps()) {
    if (step.messages.empty() || step.delay.count() < 0 || step.max_tokens.value_or(1) < 1) std::abort();
  }
  return 0;
}
