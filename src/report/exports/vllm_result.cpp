#include "report/exports/vllm_result.hpp"

#include <algorithm>

#include "base/date_text.hpp"

namespace inferometer::report {
namespace {

// The shape of gamma gaps, which only drawn arrivals have.
std::optional<double> burstiness_of(const LoadPlan& load) {
  if (load.type == LoadType::concurrent) return 1;  // vLLM's default, unused at an infinite rate.
  if (load.type == LoadType::trace_replay || load.arrival == Arrival::even) return std::nullopt;
  return load.burstiness;
}

void put_generation(json::Value& result, const ServingFigures& figures, bool is_detailed) {
  const ServingFigures::Totals& totals = figures.totals();
  result.put("failed", json::integer(totals.failed));
  result.put("total_input_tokens", integer_or_null(totals.input));
  result.put("total_output_tokens", integer_or_null(totals.output));
  result.put("request_throughput", figures.per_second(totals.completed));
  result.put("request_goodput", figures.goodput());
  result.put("output_throughput", figures.per_second(totals.output));
  result.put("total_token_throughput", figures.per_second(figures.all_tokens()));
  figures.put_lists(result, is_detailed
                                ? "input_lens output_lens ttfts itls latencies start_times queue_times "
                                  "generated_texts errors"
                                : "latencies queue_times");
  result.put("max_output_tokens_per_s", figures.peak_output());
  result.put("max_concurrent_requests", json::integer(figures.peak_in_flight()));
  result.put("rtfx", figures.per_second(totals.audio_seconds));
}

void put_pooling(json::Value& result, const ServingFigures& figures, std::int64_t inputs, bool is_detailed) {
  const ServingFigures::Totals& totals = figures.totals();
  result.put("total_input_tokens", integer_or_null(totals.input));
  result.put("total_input_sequences", json::integer(totals.completed * inputs));
  result.put("request_throughput", figures.per_second(totals.completed));
  result.put("input_sequence_throughput", figures.per_second(totals.completed * inputs));
  result.put("total_token_throughput", figures.per_second(totals.input));
  figures.put_lists(result,
                    is_detailed ? "input_lens latencies queue_times errors" : "latencies queue_times");
}

void put_speculation(json::Value& result, const RunInfo& info, const Section& section) {
  const auto stage = std::ranges::find(info.results, section.stage.value_or(0), &StageResult::stage);
  const bool is_one_stage = section.stage || info.results.size() == 1;
  if (!is_one_stage || info.report.window || stage == info.results.end() || !stage->speculation) return;
  const SpeculationCounts& counts = *stage->speculation;
  const auto over = [](std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  result.put("spec_decode_acceptance_rate",
             real_or_null(100 * over(counts.accepted_tokens, counts.draft_tokens)));
  result.put("spec_decode_acceptance_length", real_or_null(1 + over(counts.accepted_tokens, counts.drafts)));
  result.put("spec_decode_num_drafts", json::integer(counts.drafts));
  result.put("spec_decode_draft_tokens", json::integer(counts.draft_tokens));
  result.put("spec_decode_accepted_tokens", json::integer(counts.accepted_tokens));
  result.put("spec_decode_verified_tokens", json::integer(counts.verified_tokens));
  json::Value& rates = result.put("spec_decode_per_position_acceptance_rates", json::list());
  for (const std::int64_t accepted : counts.accepted_by_position)
    rates.add(real_or_null(over(accepted, counts.drafts)));
}

}  // namespace

json::Value vllm_setup(const RunInfo& info, const Section& section) {
  const ApiTraits& api = traits_of(info.api);
  const json::Value backend = json::text(std::string{api.vllm_backend.empty() ? api.name : api.vllm_backend});
  return json::object(
      {{"date", json::text(utc_text(info.anchor, "%Y%m%d-%H%M%S"))},
       {"endpoint_type", backend},
       {"backend", backend},
       {"label", {}},
       {"model_id", json::text(info.model)},
       {"tokenizer_id", info.tokenizer.empty() ? json::Value{} : json::text(info.tokenizer)},
       {"num_prompts", json::integer(static_cast<std::int64_t>(section.figures.requests()))}});
}

void put_vllm_load(json::Value& result, const RunInfo& info, const Section& section) {
  const LoadPlan& load = info.load;
  const bool one_load = section.stage || load.stages.size() == 1;
  const StagePlan stage = one_load ? load.stages[section.stage.value_or(0)] : StagePlan{};
  result.put("request_rate",
             load.type == LoadType::concurrent
                 ? json::text("inf")
                 : real_or_null(stage.rate && !stage.ramp ? stage.rate : section.figures.due_rate()));
  result.put("burstiness", real_or_null(burstiness_of(load)));
  result.put("max_concurrency", integer_or_null(stage.concurrency ? stage.concurrency : load.max_in_flight));
}

void put_vllm_figures(json::Value& result, const RunInfo& info, const Section& section,
                      const ServingFigures& figures, const VllmChoices& choices) {
  result.put("duration", json::real(figures.duration()));
  result.put("completed", json::integer(figures.totals().completed));
  if (traits_of(info.api).generates()) {
    put_generation(result, figures, choices.is_detailed);
  } else {
    put_pooling(result, figures, choices.inputs_a_request, choices.is_detailed);
  }
  put_speculation(result, info, section);
  for (const std::string& metric : choices.metrics)
    figures.put_latency(result, metric, metric, choices.percentiles);
}

}  // namespace inferometer::report
