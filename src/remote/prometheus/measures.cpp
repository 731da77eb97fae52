#include "remote/prometheus/measures.hpp"

#include <algorithm>
#include <initializer_list>

namespace inferometer::remote {
namespace {

using enum Measure::Kind;

// Client libraries add "_total" to a counter, and routers and collectors turn ":" into "_".
Measure measure(std::string_view name, Measure::Kind kind, std::initializer_list<std::string> names) {
  Measure made{name, kind};
  for (const std::string& known : names) {
    std::string plain = known;
    std::ranges::replace(plain, ':', '_');
    const bool is_part = known.ends_with("_count") || known.ends_with("_sum");
    for (const std::string& spelling : {known, plain}) {
      if (std::ranges::count(made.spellings, spelling) > 0) continue;
      if (kind == counter && !is_part) made.spellings.push_back(spelling + "_total");
      made.spellings.push_back(spelling);
    }
  }
  return made;
}

Measure of_vllm(std::string_view name, Measure::Kind kind, std::string_view unit = {}) {
  return measure(name, kind, {std::string{"vllm:"}.append(name).append(unit)});
}

}  // namespace

std::span<const Measure> measures() {
  static const std::vector<Measure> table{
      measure("requests", counter,
              {"vllm:request_success", "sglang:e2e_request_latency_seconds_count", "tgi_request_success"}),
      measure("prompt_tokens", counter,
              {"vllm:prompt_tokens", "sglang:prompt_tokens", "tgi_request_input_length_sum",
               "llamacpp:prompt_tokens"}),
      measure("output_tokens", counter,
              {"vllm:generation_tokens", "sglang:generation_tokens", "tgi_request_generated_tokens_sum",
               "llamacpp:tokens_predicted"}),
      measure("prompt_tokens_cached", counter, {"vllm:prompt_tokens_cached", "sglang:cached_tokens"}),
      measure("prefix_cache_hits", counter, {"vllm:prefix_cache_hits", "vllm:gpu_prefix_cache_hits"}),
      measure("prefix_cache_queries", counter,
              {"vllm:prefix_cache_queries", "vllm:gpu_prefix_cache_queries"}),
      of_vllm("external_prefix_cache_hits", counter),
      of_vllm("external_prefix_cache_queries", counter),
      of_vllm("mm_cache_hits", counter),
      of_vllm("mm_cache_queries", counter),
      of_vllm("num_preemptions", counter),
      of_vllm("corrupted_requests", counter),

      measure("queue_len", summed_gauge,
              {"vllm:num_requests_waiting", "sglang:num_queue_reqs", "tgi_queue_size",
               "llamacpp:requests_deferred"}),
      measure("num_requests_running", summed_gauge,
              {"vllm:num_requests_running", "sglang:num_running_reqs", "tgi_batch_current_size",
               "llamacpp:requests_processing"}),
      of_vllm("num_requests_swapped", summed_gauge),
      measure("kv_cache_usage_percentage", averaged_gauge,
              {"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc", "sglang:token_usage"}),

      measure(
          "request_latency", histogram,
          {"vllm:e2e_request_latency_seconds", "sglang:e2e_request_latency_seconds", "tgi_request_duration"}),
      measure("time_to_first_token", histogram,
              {"vllm:time_to_first_token_seconds", "sglang:time_to_first_token_seconds"}),
      measure("time_per_output_token", histogram,
              {"vllm:request_time_per_output_token_seconds", "sglang:time_per_output_token_seconds",
               "tgi_request_mean_time_per_token_duration"}),
      // Despite its name, vLLM's older metric held each gap, not a request's mean.
      measure("inter_token_latency", histogram,
              {"vllm:inter_token_latency_seconds", "vllm:time_per_output_token_seconds",
               "sglang:inter_token_latency_seconds"}),
      measure("request_queue_time", histogram,
              {"vllm:request_queue_time_seconds", "tgi_request_queue_duration"}),
      of_vllm("request_inference_time", histogram, "_seconds"),
      of_vllm("request_prefill_time", histogram, "_seconds"),
      of_vllm("request_decode_time", histogram, "_seconds"),
      of_vllm("kv_block_idle_before_evict", histogram, "_seconds"),
      of_vllm("kv_block_lifetime", histogram, "_seconds"),
      of_vllm("kv_block_reuse_gap", histogram, "_seconds"),
      of_vllm("request_prompt_tokens", histogram),
      of_vllm("request_generation_tokens", histogram),
      measure("request_max_num_generation_tokens", histogram,
              {"vllm:request_max_num_generation_tokens", "vllm:max_num_generation_tokens"}),
      of_vllm("request_params_n", histogram),
      of_vllm("request_params_max_tokens", histogram),
      of_vllm("request_prefill_kv_computed_tokens", histogram),
      of_vllm("iteration_tokens", histogram, "_total"),
  };
  return table;
}

const Measure& measure_named(std::string_view name) {
  return *std::ranges::find(measures(), name, &Measure::name);
}

}  // namespace inferometer::remote
