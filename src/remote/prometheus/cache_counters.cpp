#include "remote/prometheus/cache_counters.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace inferometer::remote {
namespace {

// Absent if the page has no metric that we know. A counter may be missing until it first grows.
std::optional<CacheCounts> read_page(Page& page, std::string_view model) {
  const HttpResponse reply = page.fetch();
  if (!reply.ok()) return std::nullopt;
  Exposition exposition = parse_exposition(reply.body);
  if (exposition.samples.empty()) return std::nullopt;
  const SamplesByName samples = samples_of_model(std::move(exposition), model);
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

std::optional<CacheCounts> CacheCounters::read() {
  if (pages_.empty()) return std::nullopt;
  CacheCounts sum;
  for (Page& page : pages_) {
    const std::optional<CacheCounts> counts = read_page(page, model_);
    if (!counts) return std::nullopt;
    sum = {sum.queries + counts->queries, sum.hits + counts->hits};
  }
  return sum;
}

std::optional<CacheCounts> CacheCounters::end_stage() {
  const std::optional<CacheCounts> before = std::exchange(before_, std::nullopt);
  const std::optional<CacheCounts> after = before ? read() : std::nullopt;
  if (!after || !std::ranges::all_of(pages_, counts_hits)) return std::nullopt;
  if (after->queries < before->queries || after->hits < before->hits) return std::nullopt;  // A restart.
  return CacheCounts{after->queries - before->queries, after->hits - before->hits};
}

}  // namespace inferometer::remote
