#pragma once

#include <cstdint>

namespace inferometer::engine {

// Why a run ended before its last stage did.
enum class StopCause : std::uint8_t {
  asked,       // By the observer, as for a signal.
  overloaded,  // With `load.on_overload: stop_run`.
  breaker_open,
  server_gone  // For `load.give_up_after`.
};

}  // namespace inferometer::engine
