#pragma once

#include <cstddef>
#include <functional>

namespace inferometer::enforcer {

// Calls `task` with each number below `count`, on up to `threads` threads, of which the caller's is one. The
// others are started once and kept. If tasks throw, one of their exceptions is thrown after all have run.
void share_out(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& task);

}  // namespace inferometer::enforcer
