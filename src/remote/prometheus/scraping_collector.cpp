#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "remote/http.hpp"
#include "remote/prometheus/collector.hpp"
#include "remote/prometheus/tally.hpp"
#include "remote/url.hpp"

namespace inferometer::remote {
namespace {

using SamplesByName = std::map<std::string_view, std::vector<const Exposition::Sample*>>;

// A server of several models labels each one's series. One that knows ours by another name is taken whole.
SamplesByName samples_of_model(const Exposition& page, std::string_view model) {
  const auto model_of = [](const Exposition::Sample& sample) {
    return label_of(sample.labels, "model_name");
  };
  const bool names_ours = std::ranges::count(page.samples, model, model_of) > 0;
  SamplesByName samples;
  for (const Exposition::Sample& sample : page.samples) {
    const bool is_ours = !names_ours || model_of(sample).empty() || model_of(sample) == model;
    if (is_ours && is_usable(sample.value)) samples[sample.name].push_back(&sample);
  }
  return samples;
}

struct Page {
  HttpRequest request;
  std::string url;
  HttpClient client;
  std::optional<Duration> read_at;
  // Kept once chosen: a server that has two spellings must not be counted under both.
  std::map<std::string_view, std::string> spellings;

  HttpResponse fetch() {
    HttpResponse reply = client.send(request);
    // Some releases of vLLM redirect to /metrics/.
    const std::string moved = resolve_url(request.url, std::string{reply.header("Location")});
    if (reply.status / 100 != 3 || origin_of(moved) != origin_of(request.url)) return reply;
    request.url = moved;
    return client.send(request);
  }

  // Empty while the server has none.
  const std::string& spelling_of(const Measure& measure, const SamplesByName& samples) {
    std::string& chosen = spellings[measure.name];
    for (const std::string& spelling : measure.spellings) {
      if (chosen.empty() && samples.contains(measure.telltale(spelling))) chosen = spelling;
    }
    return chosen;
  }
};

Page page_at(const MetricsAddress& address, const MetricsCollector::Setup& setup) {
  const ServerPlan& server = setup.server;
  Page page;
  page.url = page.request.url = address.url;
  page.request.tls = {server.cert_path, server.key_path, server.ca_path, server.verify_tls};
  page.request.timeout = 5s;
  if (!address.authorization.empty()) {
    page.request.headers = {{"Authorization", address.authorization}};
  } else if (std::ranges::count(all_urls(server), origin_of(address.url), origin_of) > 0) {
    page.request.headers = setup.server_headers;  // The server's key goes to no other host.
  }
  return page;
}

class ScrapingCollector final : public MetricsCollector {
 public:
  explicit ScrapingCollector(Setup setup) : setup_{std::move(setup)}, tally_{setup_.plan} {
    for (const MetricsAddress& address : setup_.plan.addresses) pages_.push_back(page_at(address, setup_));
    if (pages_.empty()) {
      for (const std::string& url : all_urls(setup_.server))
        pages_.push_back(page_at({url + "/metrics"}, setup_));
    }
    for (Page& page : pages_) {
      Sums ignored;
      if (const auto problem = scrape(page, elapsed(), ignored, {})) {
        throw Error{*problem,
                    "SGLang needs --enable-metrics and llama.cpp --metrics; metrics.scrape.urls names "
                    "another address"};
      }
    }
  }

  void before_stage(bool goes_on) override {
    if (!goes_on && !thread_.joinable()) std::this_thread::sleep_for(counting_lag);  // For the warm-up's end.
    const std::scoped_lock lock{mutex_};
    tally_.open_stage(scrape_all({}));
    // Started here, so that it inherits the recorder's habit of giving way to the I/O threads.
    if (!thread_.joinable())
      thread_ = std::jthread{[this](const std::stop_token& stop) { keep_scraping(stop); }};
  }

  std::optional<ServerMetrics> end_stage(const StageResult& result) override {
    std::this_thread::sleep_until(setup_.anchor + result.end + counting_lag);
    const std::scoped_lock lock{mutex_};
    tally_.close_stage(result, scrape_all({}));
    return tally_.result();
  }

  ServerMetrics finish() override {
    thread_ = {};
    for (const Page& page : pages_) {
      if (std::ranges::all_of(page.spellings, [](const auto& entry) { return entry.second.empty(); })) {
        tally_.note(page.url + " has no metric of vLLM, SGLang, TGI or llama.cpp",
                    "if a gateway is in front of the servers, list their own pages in metrics.scrape.urls");
      }
    }
    return tally_.result();
  }

 private:
  struct Sum {
    double value = 0, count = 0;
  };
  using Sums = std::map<const Measure*, Sum>;

  Duration elapsed() const { return now() - setup_.anchor; }

  void keep_scraping(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    std::condition_variable_any alarm;
    // The pause follows each round, so that slow pages cannot keep the lock from a stage's end.
    while (!alarm.wait_for(lock, stop, setup_.plan.interval, [&] { return stop.stop_requested(); })) {
      scrape_all(stop);
    }
  }

  // Returns the time that the round's samples were given.
  Duration scrape_all(const std::stop_token& stop) {
    const Duration time = elapsed();
    Sums gauges;
    bool is_whole = true;
    for (Page& page : pages_) {
      const auto problem = scrape(page, time, gauges, stop);
      if (problem && !stop.stop_requested()) tally_.note(*problem);
      is_whole = is_whole && !problem;
    }
    if (!is_whole) return time;  // A sum that lacks a replica would read as a drop.
    for (const auto& [gauge, sum] : gauges) {
      tally_.add_gauge(*gauge,
                       {time, sum.value / (gauge->kind == Measure::Kind::averaged_gauge ? sum.count : 1)});
    }
    return time;
  }

  // Returns the problem, if there is one.
  std::optional<std::string> scrape(Page& page, Duration time, Sums& gauges, const std::stop_token& stop) {
    page.request.stop = stop;
    const HttpResponse reply = page.fetch();
    const auto failed = [&](std::string_view why) {
      return fmt::format("cannot read {}: {}", page.url, why);
    };
    // libcurl's own words hold timings, which would make each failure a new problem.
    if (reply.failure == HttpFailure::unreachable) return failed("no connection");
    if (reply.failure == HttpFailure::timed_out) return failed("no answer within 5 s");
    if (!reply.ok()) return failed(reply.failure ? reply.problem : fmt::format("HTTP {}", reply.status));
    const Exposition exposition = parse_exposition(reply.body);
    if (exposition.unreadable_lines > exposition.samples.size()) return failed("it is not a page of metrics");
    if (exposition.unreadable_lines > 0) tally_.note(page.url + " has lines that cannot be read");

    SamplesByName samples = samples_of_model(exposition, setup_.server.model);
    for (const Measure& measure : measures()) take(page, measure, samples, time, gauges);
    page.read_at = time;
    return std::nullopt;
  }

  void take(Page& page, const Measure& measure, const SamplesByName& samples, Duration time, Sums& gauges) {
    const std::string& spelling = page.spelling_of(measure, samples);
    for (const std::string_view part : parts_of(measure)) {
      const auto found = samples.find(spelling + std::string{part});
      if (spelling.empty() || found == samples.end()) continue;
      for (const Exposition::Sample* sample : found->second) {
        if (measure.is_gauge()) {
          gauges[&measure].value += sample->value;
          ++gauges[&measure].count;
        } else {
          tally_.add_count({measure, part, sample->labels, page.url}, {time, sample->value}, page.read_at);
        }
      }
    }
  }

  const Setup setup_;
  std::mutex mutex_;  // Over the next two.
  MetricsTally tally_;
  std::vector<Page> pages_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<MetricsCollector> scraping_collector(MetricsCollector::Setup setup) {
  return std::make_unique<ScrapingCollector>(std::move(setup));
}

}  // namespace inferometer::remote
