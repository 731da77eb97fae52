#pragma once

namespace inferometer::console {

// Sets memory aside, so that a run which finds no more can still stop and write its reports. It takes only
// addresses until then.
void reserve_memory();

// Whether the reserve has been drawn on, or the process is near the limit at which the kernel would kill it.
// For one thread.
bool is_short_of_memory();

}  // namespace inferometer::console
