#pragma once

#include <cstdint>

#include "base/time.hpp"
#include "model/request.hpp"

namespace inferometer::engine {

// Why a run ended before its last stage did.
enum class StopCause : std::uint8_t {
  asked,       // By the observer, as for a signal.
  overloaded,  // With `load.on_overload: stop_run`.
  breaker_open,
  server_gone  // For `load.give_up_after`.
};

// Of the running stage.
struct Progress {
  StageId stage;
  Duration elapsed{};
  std::uint64_t started = 0, succeeded = 0, failed = 0, cancelled = 0;
  Duration silence{};  // Since a byte last arrived, or since requests were last none in flight.

  std::uint64_t ended() const { return succeeded + failed + cancelled; }
  std::uint64_t in_flight() const { return started - ended(); }
};

}  // namespace inferometer::engine
