#pragma once

#include <memory>

#include "model/plan.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "model/session_record.hpp"
#include "remote/otlp/span.hpp"
#include "wire/reply_decoder.hpp"

// Spans are pure functions of records, and take their figures from the reports' own formulas.
namespace inferometer::engine {

std::shared_ptr<const SpanContent> with_reply(const SpanContent& asked, const wire::Reply& reply);

// `record` must have a span context.
remote::otlp::Span request_span(const Plan& plan, WallTime anchor, const Record& record);
remote::otlp::Span session_span(const SpanContext& context, WallTime anchor, const SessionRecord& session);
remote::otlp::Span stage_span(const SpanContext& context, WallTime anchor, const StagePlan& stage,
                              const StageResult& result);

}  // namespace inferometer::engine
