#pragma once

#include <span>

#include "json/writer.hpp"
#include "metrics/structured.hpp"
#include "report/layout.hpp"

namespace inferometer::report {

// The member of a lifecycle file.
void write_structured_output(json::Writer& json, const metrics::StructuredFigures& figures,
                             std::span<const double> percentiles);

// Constrained requests beside free ones, and first uses beside later ones, where a run has both.
void add_constraint_table(Screen& screen, const metrics::StructuredFigures& figures);
// Whether that table marks a percentile as thin.
bool has_thin_cohort(const metrics::StructuredFigures& figures);

// The counts, and an example of each fault.
void add_conformance(Screen& screen, const metrics::StructuredFigures& figures);

}  // namespace inferometer::report
