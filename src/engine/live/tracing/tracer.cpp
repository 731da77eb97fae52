#include "engine/live/tracing/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "engine/live/tracing/context.hpp"
#include "engine/live/tracing/spans.hpp"
#include "net/platform.hpp"
#include "remote/otlp/settings.hpp"
#include "url/url.hpp"

namespace inferometer::engine {

void trace_as_environment_asks(Plan& plan) {
  plan.tracing =
      remote::otlp::read_settings([](const std::string& name) { return first_variable({name.c_str()}); });
  if (!plan.tracing) return;
  for (std::string& secret : remote::otlp::secrets_of(*plan.tracing))
    plan.secrets.push_back(std::move(secret));
  const auto is_traceparent = [](const Header& header) {
    return equal_ignoring_case(header.name, "traceparent");
  };
  if (plan.tracing->propagate && std::ranges::any_of(plan.api.headers, is_traceparent)) {
    throw Error{"api.headers sets traceparent, which tracing would replace in each request",
                "remove the header, or set OTEL_PROPAGATORS=none to keep it"};
  }
}

Tracer::Tracer(const Plan& plan, WallTime anchor) : plan_{plan}, anchor_{anchor} {
  if (!plan.tracing) return;
  const TracingPlan& tracing = *plan.tracing;
  exporter_.emplace(remote::otlp::Batching{.delay = tracing.batch_delay,
                                           .batch_spans = tracing.batch_size,
                                           .queue_spans = tracing.queue_size,
                                           .flush_timeout = tracing.timeout},
                    remote::otlp::transport_for(tracing), net::prefer_giving_way);
}

void Tracer::add(const Record& record) {
  if (exporter_ && record.span && record.span->sampled) exporter_->add(request_span(plan_, anchor_, record));
}

void Tracer::add(const SessionRecord& session) {
  // One that a stop kept from starting did nothing to trace.
  if (!exporter_ || (!session.started && !session.error)) return;
  const SpanContext context = session_context(*plan_.tracing, session.stage, session.number);
  if (context.sampled) exporter_->add(session_span(context, anchor_, session));
}

void Tracer::add(const StagePlan& stage, const StageResult& result) {
  if (!exporter_) return;
  const auto context = stage_context(*plan_.tracing, {.stage = result.stage});
  if (context && context->sampled) exporter_->add(stage_span(*context, anchor_, stage, result));
}

void Tracer::finish() {
  if (!exporter_) return;
  const auto [sent, dropped, lost] = exporter_->finish();
  exporter_.reset();
  const std::string& endpoint = plan_.tracing->endpoint;
  const std::string where = endpoint.empty() ? "standard output" : origin_of(endpoint);
  if (dropped + lost == 0) {
    log::info(fmt::format("Exported {} to {}", count_of(sent, "span"), where));
    return;
  }
  std::string problem = fmt::format("{} of {} did not reach {}", with_commas(dropped + lost),
                                    count_of(sent + dropped + lost, "span"), where);
  if (dropped > 0) problem += fmt::format("; {} of them found the queue full", with_commas(dropped));
  log::warning(
      {.problem = problem,
       .hint = dropped > 0 ? "raise OTEL_BSP_MAX_QUEUE_SIZE, or sample with OTEL_TRACES_SAMPLER" : ""});
}

}  // namespace inferometer::engine
