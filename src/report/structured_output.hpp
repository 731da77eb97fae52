#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "json/writer.hpp"
#include "metrics/structured.hpp"
#include "report/layout.hpp"

namespace inferometer::report {

using StatsWriter = std::function<void(std::string_view key, const std::optional<metrics::Stats>&)>;

// The members of a lifecycle file's `structured_output`.
void write_structured_output(json::Writer& json, const metrics::StructuredFigures& figures,
                             const StatsWriter& stats);

// Constrained requests beside free ones, and first uses beside later ones, where a run has both.
void add_constraint_table(Screen& screen, const metrics::StructuredFigures& figures);
// Whether that table marks a percentile as thin.
bool has_thin_cohort(const metrics::StructuredFigures& figures);

// The counts, and an example of each fault.
void add_conformance(Screen& screen, const metrics::StructuredFigures& figures);

}  // namespace inferometer::report
