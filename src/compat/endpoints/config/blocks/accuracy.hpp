#pragma once

#include "compat/endpoints/config/blocks/blocks.hpp"

namespace inferometer::compat::endpoints {

Setting accuracy_block();

// Reads the datasets of type accuracy, once their entries are checked.
void read_accuracy(Node& root, Mode mode, Plan& plan, Findings& findings);

}  // namespace inferometer::compat::endpoints
