#include "run/server_watch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/servers.hpp"
#include "remote/prometheus/cache_counters.hpp"
#include "remote/prometheus/collector.hpp"
#include "wire/request_head.hpp"

namespace inferometer::run {

ServerWatch::ServerWatch(const Plan& plan, Instant anchor, bool reads_cache, const std::stop_token& stop)
    : load_goes_on_{plan.load.warmup && plan.load.warmup->drain_timeout == 0s},
      counts_warmup_{load_goes_on_} {
  remote::MetricsCollector::Setup setup;
  setup.plan = plan.server_metrics.value_or(ServerMetricsPlan{});
  setup.server = plan.server;
  setup.server_headers = wire::request_headers(plan);
  setup.anchor = anchor;
  setup.wants_stop = [stop] { return stop.stop_requested(); };
  if (reads_cache && (plan.server.discover || plan.server_metrics) && !answering(plan.server).usual_api)
    cache_ = std::make_unique<remote::CacheCounters>(setup);
  if (!plan.server_metrics) return;
  collector_ = setup.plan.source == MetricsSource::scrape ? remote::scraping_collector(std::move(setup))
                                                          : remote::querying_collector(std::move(setup));
}

ServerWatch::~ServerWatch() = default;

void ServerWatch::add(const Record& record) {
  if (!counts_warmup_ || record.id.phase != Phase::warmup) return;
  const std::int64_t tokens = record.usage.prompt_tokens.value_or(record.client_prompt_tokens.value_or(0));
  of_warmup_.queries += tokens;
  of_warmup_.hits += record.usage.cached_tokens.value_or(
      std::llround(record.reusable.value_or(0) * static_cast<double>(tokens)));
}

void ServerWatch::before_stage() {
  if (collector_) collector_->before_stage(std::exchange(load_goes_on_, false));
  if (cache_ && !counts_warmup_) cache_->before_stage();
}

void ServerWatch::add_counts(StageResult& result) {
  const remote::StageCounts counts = cache_ ? cache_->end_stage() : remote::StageCounts{};
  result.cache = counts.cache;
  result.speculation = counts.speculation;
  if (!std::exchange(counts_warmup_, false) || !counts.cache) return;
  const std::int64_t queries = std::max<std::int64_t>(counts.cache->queries - of_warmup_.queries, 0);
  result.cache = {queries, std::clamp<std::int64_t>(counts.cache->hits - of_warmup_.hits, 0, queries)};
}

void ServerWatch::end_stage(const StageResult& result, report::RunOutput& output) {
  if (!collector_) return;
  if (auto so_far = collector_->end_stage(result)) output.set_server_metrics(std::move(*so_far));
}

void ServerWatch::finish(report::RunOutput& output) {
  if (collector_) output.set_server_metrics(collector_->finish());
}

}  // namespace inferometer::run
