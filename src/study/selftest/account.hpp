#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "study/selftest/trial.hpp"

namespace inferometer::study::selftest {

struct Machine {
  int cpus = 0, threads = 0;
  std::int64_t sockets = 0;
};

// What the trials say of the machine, for a terminal. `streams` rise in load, and only the last may not have
// held.
std::string account_of(const Machine& machine, const std::vector<Trial>& streams, const Trial& short_requests,
                       bool colour);

// Tries rising loads, each for `length`, and gives that account. Absent if it was stopped.
std::optional<std::string> test_machine(Duration length, bool colour, const std::stop_token& stop);

}  // namespace inferometer::study::selftest
