#pragma once

#include "report/html/run_charts.hpp"

namespace inferometer::report::html {

// Opens the section on sessions, for runs that have any. Several runs get only the charts.
void add_sessions(Document& page, Runs runs);

}  // namespace inferometer::report::html
