#pragma once

#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting accuracy_section();

// Whether the config has accuracy datasets and no load of its own.
bool has_only_accuracy(const Node& root);

void read_accuracy(Node& root, Plan& plan, Findings& findings);  // After every other section.

// The checks of `api.extra_body`, in body.cpp.
void check_extra_body(const Node& extra, const Plan& plan, Findings& findings);

}  // namespace inferometer::config
