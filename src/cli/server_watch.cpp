#include "cli/server_watch.hpp"

#include <utility>

#include "cli/stop_signal.hpp"
#include "core/servers.hpp"
#include "remote/prometheus/cache_counters.hpp"
#include "remote/prometheus/collector.hpp"
#include "wire/request_head.hpp"

namespace inferometer::cli {

ServerWatch::ServerWatch(const Plan& plan, Instant anchor, bool reads_cache)
    : load_goes_on_{plan.load.warmup && plan.load.warmup->drain_timeout == 0s} {
  remote::MetricsCollector::Setup setup;
  setup.plan = plan.server_metrics.value_or(ServerMetricsPlan{});
  setup.server = plan.server;
  setup.server_headers = wire::request_headers(plan);
  setup.anchor = anchor;
  setup.wants_stop = [] { return stop_signal() != 0; };
  if (reads_cache && (plan.server.discover || plan.server_metrics) && !answering(plan.server).usual_api)
    cache_ = std::make_unique<remote::CacheCounters>(setup);
  if (!plan.server_metrics) return;
  collector_ = setup.plan.source == MetricsSource::scrape ? remote::scraping_collector(std::move(setup))
                                                          : remote::querying_collector(std::move(setup));
}

ServerWatch::~ServerWatch() = default;

void ServerWatch::before_stage() {
  if (collector_) collector_->before_stage(std::exchange(load_goes_on_, false));
  if (cache_) cache_->before_stage();
}

std::optional<CacheCounts> ServerWatch::cache_counts() { return cache_ ? cache_->end_stage() : std::nullopt; }

void ServerWatch::end_stage(const StageResult& result, report::RunOutput& output) {
  if (!collector_) return;
  if (auto so_far = collector_->end_stage(result)) output.set_server_metrics(std::move(*so_far));
}

void ServerWatch::finish(report::RunOutput& output) {
  if (collector_) output.set_server_metrics(collector_->finish());
}

}  // namespace inferometer::cli
