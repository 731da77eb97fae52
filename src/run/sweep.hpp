#pragma once

#include "run/sender.hpp"

namespace inferometer::run {

// Probes for the rate that saturates the server, and sends stages up to that.
void sweep(Sender& sender);

}  // namespace inferometer::run
