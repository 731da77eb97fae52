#pragma once

#include <span>
#include <string>

#include "metrics/accuracy.hpp"
#include "report/html/document.hpp"
#include "report/html/run_charts.hpp"

// The top of a run's page: whether to trust it, and what it found.
namespace inferometer::report::html {

struct Headline {
  std::string text;
  Screen::Style style = Screen::Style::plain;
};

Headline headline_of(const NamedRun& run);

// What stands for a run. Latencies pooled over several loads describe none of them, so this is its best
// stage.
const Section& leading_section(const NamedRun& run);

void add_headline_figures(Document& page, const NamedRun& run);

// What the scores come to. Its style is `good` unless a sample was lost or a minimum missed.
Headline accuracy_headline(std::span<const metrics::Accuracy> phases);

void add_accuracy_section(Document& page, std::span<const metrics::Accuracy> phases);

}  // namespace inferometer::report::html
