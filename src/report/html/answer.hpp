#pragma once

#include <span>

#include "metrics/accuracy.hpp"
#include "report/html/document.hpp"
#include "report/html/run_charts.hpp"

// The top of a run's page: what it found.
namespace inferometer::report::html {

// What stands for a run. Latencies pooled over several loads describe none of them, so this is its best
// stage.
const Section& leading_section(const NamedRun& run);

void add_headline_figures(Document& page, const NamedRun& run);

void add_accuracy_section(Document& page, std::span<const metrics::Accuracy> phases);

}  // namespace inferometer::report::html
