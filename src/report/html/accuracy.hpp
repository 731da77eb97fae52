#pragma once

#include <span>

#include "metrics/accuracy.hpp"
#include "report/html/answer.hpp"
#include "report/html/document.hpp"

namespace inferometer::report::html {

// What the scores come to. Its style is `good` unless a sample was lost or a minimum missed.
Headline accuracy_headline(std::span<const metrics::Accuracy> phases);

void add_accuracy_section(Document& page, std::span<const metrics::Accuracy> phases);

}  // namespace inferometer::report::html
