#pragma once

#include "model/plan.hpp"

namespace inferometer::wire {

// Once the server is known: chooses where the cache's salt goes, and throws an Error for what its row says
// that it would drop or misread without a word.
void fit_to_server(Plan& plan);

}  // namespace inferometer::wire
