#pragma once

#include "report/html/run_charts.hpp"

namespace inferometer::report::html {

// The sections of a run's page, with a colour for each run.
void add_overlay(Document& page, Runs runs);

}  // namespace inferometer::report::html
