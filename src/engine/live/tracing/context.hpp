#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/plan/tracing.hpp"
#include "model/request.hpp"
#include "model/span.hpp"

// Ids are pure functions of the plan's `id_seed`, so a builder names a request's parent long before the
// recorder makes that span. Stages are numbered as in the reports.
namespace inferometer::engine {

// Absent unless the stage is one trace.
std::optional<SpanContext> stage_context(const TracingPlan& plan, StageId stage);
SpanContext session_context(const TracingPlan& plan, StageId stage, std::uint64_t session);
SpanContext request_context(const TracingPlan& plan, StageId stage, const Request& request);

// The value of the W3C header.
std::string traceparent(const SpanContext& context);

}  // namespace inferometer::engine
