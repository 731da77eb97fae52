#pragma once

#include "config/endpoints/blocks/blocks.hpp"

namespace inferometer::config::endpoints {

Setting accuracy_block();

// Reads the datasets of type accuracy, once their entries are checked.
void read_accuracy(Node& root, Mode mode, Plan& plan, Findings& findings);

}  // namespace inferometer::config::endpoints
