#pragma once

#include <span>
#include <string>

#include "metrics/accuracy.hpp"
#include "report/layout.hpp"

namespace inferometer::report {

// "0.8125", or "41.53" for ROUGE.
std::string score_text(const metrics::Accuracy& phase);

// Each score, with all that lowered it besides wrong answers.
void add_accuracy(Screen& screen, std::span<const metrics::Accuracy> phases);

Screen::Style style_of(const metrics::Accuracy& phase);

}  // namespace inferometer::report
