#pragma once

#include <string>
#include <vector>

#include "sim/server/content.hpp"
#include "sim/server/requests/request.hpp"

namespace inferometer::sim {

// Ends `script` as vLLM does: the token that completes a stop string is the last, and the text ends before
// that string. Returns the string, or an empty one if the script holds none.
std::string cut_at_stop(std::vector<Token>& script, const GenerationRequest& request);

}  // namespace inferometer::sim
