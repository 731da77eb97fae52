#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "model/servers.hpp"
#include "remote/prometheus/collector.hpp"
#include "remote/prometheus/page.hpp"
#include "remote/prometheus/query_client.hpp"

namespace inferometer::remote {
namespace {

// One kind of server's series, of one model.
struct Source {
  const Server* server;
  std::string matchers;
};

Source source_of(const Server& server, std::vector<std::string> filters, const std::string& model) {
  const std::string_view label = server.metrics->model_label;
  const auto names_model = [&](const std::string& filter) {
    return filter.substr(0, filter.find_first_of("=!")) == label;
  };
  if (!label.empty() && std::ranges::none_of(filters, names_model))
    filters.insert(filters.begin(), label_text(label, model));
  std::string joined;
  for (const std::string& filter : filters) joined += (joined.empty() ? "" : ",") + filter;
  return {&server, joined.empty() ? "" : '{' + joined + '}'};
}

// Behind a gateway the server may be of any kind. Series that name no model could then be anyone's.
std::vector<Source> possible_sources(const MetricsCollector::Setup& setup) {
  std::vector<std::string> models{setup.server.model};
  const std::string labelled = pages_of(setup).front().only_model();
  if (!labelled.empty() && labelled != models.front()) models.push_back(labelled);
  const bool has_own = server_of(setup.server.type).metrics != nullptr;
  std::vector<Source> sources;
  for (const Server& server : servers()) {
    if (has_own ? server.type != setup.server.type : !server.metrics || server.metrics->model_label.empty())
      continue;
    for (const std::string& model : models) sources.push_back(source_of(server, setup.plan.filters, model));
  }
  return sources;
}

// Works from raw samples. increase() and rate() would extrapolate, and miss a series' first requests.
class QueryingCollector final : public MetricsCollector {
 public:
  explicit QueryingCollector(Setup setup)
      : setup_{std::move(setup)},
        sources_{possible_sources(setup_)},
        look_back_{std::max<Duration>(5min, 3 * setup_.plan.interval)},
        client_{setup_.plan, setup_.anchor},
        tally_{setup_.plan} {
    try {
      client_.compare_clocks();
    } catch (const Error& error) {
      answers_ = false;
      log::warning({.problem = "server metrics: " + error.diagnostics().front().problem,
                    .hint = "check metrics.prometheus; it will be asked again after the load"});
    }
  }

  void before_stage(bool goes_on) override {
    if (!first_start_ && goes_on) {
      tally_.note("the warm-up did not drain, so its last scrape interval counts as part of the first stage");
    } else if (answers_ && (!first_start_ || setup_.plan.per_stage)) {
      attempt([&] { await_scrape(quiet_at_.value_or(setup_.elapsed() + counting_lag)); });
    }
  }

  std::optional<ServerMetrics> end_stage(const StageResult& result) override {
    first_start_ = first_start_.value_or(result.start);
    quiet_at_ = result.end + counting_lag;
    tally_.open_stage(result.start);
    tally_.close_stage(result, *quiet_at_);
    return std::nullopt;
  }

  ServerMetrics finish() override {
    if (!first_start_) return tally_.result();
    attempt([&] {
      if (!answers_) client_.compare_clocks();
      await_scrape(*quiet_at_);
      for (const Measure& measure : measures())
        measure.is_gauge() ? gather_gauge(measure) : gather_counts(measure);
    });
    return tally_.result();
  }

 private:
  struct Found {
    const Spelling* spelling = nullptr;
    std::vector<StoredSeries> series;
  };

  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      tally_.note(error.diagnostics().front().problem);
    }
  }

  std::vector<StoredSeries> fetch(const Spelling& spelling, const std::string& name, Duration from) {
    for (const Source& source : sources_) {
      if (source.server->metrics != spelling.server) continue;
      std::vector<StoredSeries> series = client_.samples(name, source.matchers, from);
      if (series.empty()) continue;
      sources_ = {source};
      spelling.keep_counted(series);
      return series;
    }
    return {};
  }

  // One query for each spelling, since Google's service matches no pattern against names.
  Found find(const Measure& measure, Duration from) {
    for (const Spelling& spelling : measure.spellings) {
      std::vector<StoredSeries> series = fetch(spelling, measure.telltale(spelling), from);
      if (!series.empty()) return {&spelling, std::move(series)};
    }
    return {};
  }

  // Those of the first term, with those of the others.
  std::vector<StoredSeries> with_other_terms(Found found, Duration from) {
    if (found.series.empty()) return {};
    for (const Spelling::Term& term : std::span{found.spelling->terms}.subspan(1)) {
      for (StoredSeries& series : fetch(*found.spelling, term.name, from)) {
        for (Point& point : series.points) point.value *= term.sign;
        found.series.push_back(std::move(series));
      }
    }
    return std::move(found.series);
  }

  // The time up to which every living replica has been scraped. Absent if there is none.
  std::optional<Duration> scraped_until() {
    Found found = find(measure_named("queue_len"), setup_.elapsed() - look_back_);
    if (found.series.empty()) found = find(measure_named("requests"), setup_.elapsed() - look_back_);
    std::vector<Duration> times;
    times.reserve(found.series.size());
    for (const StoredSeries& series : found.series) times.push_back(series.points.back().time);
    if (times.empty()) return std::nullopt;
    std::ranges::sort(times);
    return *std::ranges::lower_bound(times, times.back() - 2 * setup_.plan.interval);
  }

  void await_scrape(Duration after) {
    const Duration interval = setup_.plan.interval;
    const Duration delivery = setup_.plan.source == MetricsSource::google_managed ? 30s : 5s;
    if (interval > 2s) log::info("Waiting for Prometheus's next scrape");
    std::optional<Duration> until = scraped_until();
    while (until < after && setup_.elapsed() < after + interval + (until ? interval + delivery : 2s) &&
           !setup_.wants_stop()) {
      std::this_thread::sleep_for(std::clamp<Duration>(interval / 10, 20ms, 1s));
      until = scraped_until();
    }
    if (until >= after) return;
    const Source& source = sources_.front();
    const Diagnostic nothing{
        .problem =
            fmt::format("Prometheus has no {} series{}{}",
                        source.server != sources_.back().server ? "known" : name_of(source.server->type),
                        source.matchers.empty() ? "" : " with ", source.matchers),
        .hint = "check server.type and metrics.prometheus.filters; a filter on the model replaces the run's"};
    if (until) {
      tally_.note("Prometheus did not scrape every server at a stage's edge, so counts may be off",
                  setup_.wants_stop() ? "" : "check metrics.prometheus.scrape_interval");
    } else if (first_start_) {
      tally_.note(nothing.problem, nothing.hint);
    } else {  // Some servers show none before their first request.
      log::warning({.problem = fmt::format("server metrics: {} yet", nothing.problem), .hint = nothing.hint});
    }
  }

  void gather_gauge(const Measure& gauge) {
    std::vector<std::vector<Point>> replicas;
    const Duration from = *first_start_ - setup_.plan.interval;
    for (StoredSeries& series : with_other_terms(find(gauge, from), from))
      replicas.push_back(std::move(series.points));
    for (const Point& point : combine_replicas(gauge, replicas, setup_.plan.interval)) {
      if (point.time >= 0s) tally_.add_gauge(gauge.name, point);
    }
  }

  void gather_counts(const Measure& measure) {
    const Duration from = *first_start_ - look_back_;
    Found found = find(measure, from);
    if (found.series.empty()) return;
    // All parts are fetched first, so that a failure cannot leave a count without its sum.
    const auto parts = parts_of(measure);
    const Spelling& spelling = *found.spelling;
    std::vector<std::vector<StoredSeries>> fetched{with_other_terms(std::move(found), from)};
    for (const std::string_view part : parts.subspan(1)) {
      fetched.push_back(fetch(spelling, spelling.terms.front().name + std::string{part}, from));
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      for (const StoredSeries& series : fetched[i]) {
        const std::optional<Duration> absent_at = last_absent(series);
        for (const Point& point : series.points) {
          tally_.add_count({measure, parts[i], series.labels, ""}, point, absent_at);
        }
      }
    }
  }

  // For a series that began during the run: when its server was last scraped without it.
  std::optional<Duration> last_absent(const StoredSeries& series) {
    const Point& first = series.points.front();
    if (first.time <= *first_start_) return std::nullopt;
    const std::string target = fmt::format("{{{},{}}}", label_text("job", label_of(series.labels, "job")),
                                           label_text("instance", label_of(series.labels, "instance")));
    if (!scrapes_.contains(target))
      scrapes_[target] = client_.samples("up", target, *first_start_ - look_back_);
    std::optional<Duration> last;
    for (const StoredSeries& up : scrapes_[target]) {
      for (const Point& point : up.points) {
        if (point.value == 1 && point.time < first.time) last = point.time;
      }
    }
    if (!last && first.value > 0) {
      tally_.note("Prometheus first scraped a server during the run, and what it served before is left out");
    }
    return last;
  }

  const Setup setup_;
  std::vector<Source> sources_;  // Only one, once it has shown a series.
  const Duration look_back_;
  QueryClient client_;
  MetricsTally tally_;
  bool answers_ = true;
  std::optional<Duration> first_start_, quiet_at_;
  std::map<std::string, std::vector<StoredSeries>> scrapes_;
};

}  // namespace

std::unique_ptr<MetricsCollector> querying_collector(MetricsCollector::Setup setup) {
  return std::make_unique<QueryingCollector>(std::move(setup));
}

}  // namespace inferometer::remote
