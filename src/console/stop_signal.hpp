#pragma once

#include <stop_token>

namespace inferometer::console {

// From here on, a first SIGINT, SIGTERM, SIGHUP or SIGXCPU is only noted, so that the reports get written. A
// second ends the program at once.
void catch_stop_signals();

// The signal that was noted, or 0.
int stop_signal();
std::stop_token stop_token();  // Such a signal stops it.

// Names one that the user did not send.
void log_stop_signal();

}  // namespace inferometer::console
