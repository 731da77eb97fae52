#include "engine/live/tracing/context.hpp"

#include <fmt/core.h>

#include <cmath>

namespace inferometer::engine {
namespace {

Rng rng_of(const TracingPlan& plan, StageId stage, std::string_view kind) {
  return rng_for(plan.id_seed, name_of(stage.phase), stage.stage).fork(kind);
}

// An id of zero means none.
std::uint64_t draw_id(Rng& rng) {
  const std::uint64_t id = rng.next();
  return id == 0 ? 1 : id;
}

SpanContext draw(const TracingPlan& plan, Rng rng, const std::optional<SpanContext>& parent) {
  SpanContext context = parent.value_or(SpanContext{});
  context.parent = context.span;
  context.span = draw_id(rng);
  if (parent) return context;
  context.trace_high = draw_id(rng);
  context.trace_low = draw_id(rng);
  // By the low half, as OpenTelemetry's Python SDK does, so a server that samples the same share agrees.
  context.sampled = std::ldexp(static_cast<double>(context.trace_low >> 11U), -53) < plan.sample_ratio;
  return context;
}

}  // namespace

std::optional<SpanContext> stage_context(const TracingPlan& plan, StageId stage) {
  if (!plan.trace_per_stage || stage.phase != Phase::measure) return std::nullopt;
  return draw(plan, rng_of(plan, stage, "stage"), std::nullopt);
}

SpanContext session_context(const TracingPlan& plan, StageId stage, std::uint64_t session) {
  return draw(plan, rng_of(plan, stage, "session").fork(session), stage_context(plan, stage));
}

SpanContext request_context(const TracingPlan& plan, StageId stage, const Request& request) {
  const auto& turn = request.turn;
  if (!turn)
    return draw(plan, rng_of(plan, stage, "request").fork(request.id.index), stage_context(plan, stage));
  return draw(plan, rng_of(plan, stage, "turn").fork(turn->session).fork(turn->turn),
              session_context(plan, stage, turn->session));
}

std::string traceparent(const SpanContext& context) {
  return fmt::format("00-{:016x}{:016x}-{:016x}-{}", context.trace_high, context.trace_low, context.span,
                     context.sampled ? "01" : "00");
}

}  // namespace inferometer::engine
