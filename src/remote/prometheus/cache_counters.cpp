#include "remote/prometheus/cache_counters.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/number.hpp"

namespace inferometer::remote {
namespace {

constexpr std::size_t most_draft_positions = 1024;

void add_speculation(const SamplesByName& samples, SpeculationCounts& sum) {
  const auto series = [&](std::string_view name) {
    const auto found = samples.find("vllm:spec_decode_num_" + std::string{name} + "_total");
    return found == samples.end() ? std::span<const Exposition::Sample>{} : std::span{found->second};
  };
  for (const auto& [name, total] : {std::pair{"drafts", &sum.drafts},
                                    {"draft_tokens", &sum.draft_tokens},
                                    {"accepted_tokens", &sum.accepted_tokens},
                                    {"verified_tokens", &sum.verified_tokens}}) {
    for (const Exposition::Sample& sample : series(name)) *total += std::llround(sample.value);
  }
  std::vector<std::int64_t>& accepted = sum.accepted_by_position;
  for (const Exposition::Sample& sample : series("accepted_tokens_per_pos")) {
    const auto position = parse_number<std::size_t>(label_of(sample.labels, "position"));
    if (!position || position >= most_draft_positions) continue;
    accepted.resize(std::max(accepted.size(), *position + 1));
    accepted[*position] += std::llround(sample.value);
  }
}

// Absent if nothing was drafted, or the server was restarted.
std::optional<SpeculationCounts> growth_of(SpeculationCounts counts, const SpeculationCounts& before) {
  counts.drafts -= before.drafts;
  counts.draft_tokens -= before.draft_tokens;
  counts.accepted_tokens -= before.accepted_tokens;
  counts.verified_tokens -= before.verified_tokens;
  std::vector<std::int64_t>& accepted = counts.accepted_by_position;
  for (std::size_t i = 0; i < std::min(accepted.size(), before.accepted_by_position.size()); ++i)
    accepted[i] -= before.accepted_by_position[i];
  if (counts.drafts <= 0 || counts.draft_tokens <= 0 || counts.accepted_tokens < 0) return std::nullopt;
  return counts;
}

// A counter may be missing until it first grows.
CacheCounts cache_counts_of(Page& page, const SamplesByName& samples) {
  const auto total = [&](std::string_view name) -> std::optional<std::int64_t> {
    const std::vector<Exposition::Sample> found = page.samples_of(measure_named(name), "", samples);
    if (found.empty()) return std::nullopt;
    double sum = 0;
    for (const Exposition::Sample& sample : found) sum += sample.value;
    return std::llround(sum);
  };
  if (const auto queries = total("prefix_cache_queries"))
    return CacheCounts{
        *queries, total("prefix_cache_hits").value_or(0) + total("external_prefix_cache_hits").value_or(0)};
  return CacheCounts{total("prompt_tokens").value_or(0), total("prompt_tokens_cached").value_or(0)};
}

bool counts_hits(const Page& page) {
  return page.spellings.contains("prefix_cache_queries") || page.spellings.contains("prompt_tokens_cached");
}

}  // namespace

CacheCounters::CacheCounters(const MetricsCollector::Setup& setup)
    : model_{setup.server.model}, pages_{pages_of(setup)} {
  for (Page& page : pages_) page.request.timeout = 2s;
  before_stage();
  if (!before_) pages_.clear();
}

std::optional<StageCounts> CacheCounters::read() {
  if (pages_.empty()) return std::nullopt;
  CacheCounts sum;
  SpeculationCounts speculation;
  for (Page& page : pages_) {
    const HttpResponse reply = page.fetch();
    if (!reply.ok()) return std::nullopt;
    Exposition exposition = parse_exposition(reply.body);
    if (exposition.samples.empty()) return std::nullopt;
    const SamplesByName samples = samples_of_model(std::move(exposition), model_);
    const CacheCounts counts = cache_counts_of(page, samples);
    sum = {sum.queries + counts.queries, sum.hits + counts.hits};
    add_speculation(samples, speculation);
  }
  return StageCounts{sum, speculation};
}

StageCounts CacheCounters::end_stage() {
  const std::optional<StageCounts> before = std::exchange(before_, std::nullopt);
  const std::optional<StageCounts> after = before ? read() : std::nullopt;
  if (!after) return {};
  StageCounts growth{.speculation = growth_of(*after->speculation, *before->speculation)};
  const CacheCounts cache{after->cache->queries - before->cache->queries,
                          after->cache->hits - before->cache->hits};
  // They fall only at a restart.
  if (std::ranges::all_of(pages_, counts_hits) && cache.queries >= 0 && cache.hits >= 0) growth.cache = cache;
  return growth;
}

}  // namespace inferometer::remote
