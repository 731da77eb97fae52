#pragma once

#include "report/html/document.hpp"
#include "report/html/run_charts.hpp"

namespace inferometer::report::html {

// Opens a section, with the servers' gauges over time and, for one run, their own figures by stage.
void add_server_metrics(Document& page, Runs runs);

}  // namespace inferometer::report::html
