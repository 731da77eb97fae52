#include "remote/prometheus/measures.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/word_list.hpp"
#include "model/servers.hpp"

namespace inferometer::remote {
namespace {

using enum Measure::Kind;

constexpr std::array<std::pair<Measure::Kind, std::string_view>, 4> kinds{{
    {counter,
     "requests prompt_tokens output_tokens prompt_tokens_cached prefix_cache_hits prefix_cache_queries "
     "external_prefix_cache_hits external_prefix_cache_queries mm_cache_hits mm_cache_queries "
     "num_preemptions "
     "corrupted_requests"},
    {summed_gauge, "queue_len num_requests_running num_requests_swapped"},
    {averaged_gauge, "kv_cache_usage_percentage"},
    {histogram,
     "request_latency time_to_first_token time_per_output_token inter_token_latency request_queue_time "
     "request_inference_time request_prefill_time request_decode_time kv_block_idle_before_evict "
     "kv_block_lifetime kv_block_reuse_gap request_prompt_tokens request_generation_tokens "
     "request_max_num_generation_tokens request_params_n request_params_max_tokens "
     "request_prefill_kv_computed_tokens iteration_tokens"},
}};

// Client libraries add "_total" to a counter, and routers and collectors turn ":" into "_".
void add_spellings(Measure& measure, const MetricNames& server, const MetricName& row,
                   std::string_view name) {
  std::vector<std::string> prefixes{std::string{server.prefix}};
  if (server.prefix.ends_with(':')) prefixes.emplace_back(server.prefix).back() = '_';
  std::vector<std::string_view> suffixes{""};
  if (measure.kind == counter && !name.ends_with("_count") && !name.ends_with("_sum"))
    suffixes = {"_total", ""};
  for (const std::string& prefix : prefixes) {
    for (const std::string_view suffix : suffixes) {
      const auto whole = [&](std::string_view middle) {
        return std::string{prefix}.append(middle).append(suffix);
      };
      Spelling spelling{&server, &row, {{whole(name)}}};
      if (!row.plus.empty()) spelling.terms.push_back({whole(row.plus)});
      if (!row.minus.empty()) spelling.terms.push_back({whole(row.minus), -1});
      measure.spellings.push_back(std::move(spelling));
    }
  }
}

Measure measure_of(std::string_view name, Measure::Kind kind) {
  Measure measure{name, kind};
  for (const Server& server : servers()) {
    if (server.metrics == nullptr) continue;
    const auto row = std::ranges::find(server.metrics->names, name, &MetricName::measure);
    if (row == server.metrics->names.end()) continue;
    for (const std::string_view known : items_of(row->names))
      add_spellings(measure, *server.metrics, *row, known);
  }
  return measure;
}

}  // namespace

std::span<const Measure> measures() {
  static const std::vector<Measure> table = [] {
    std::vector<Measure> all;
    for (const auto& [kind, names] : kinds) {
      for (const std::string_view name : items_of(names)) all.push_back(measure_of(name, kind));
    }
    return all;
  }();
  return table;
}

const Measure& measure_named(std::string_view name) {
  return *std::ranges::find(measures(), name, &Measure::name);
}

}  // namespace inferometer::remote
