#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "model/servers.hpp"
#include "remote/prometheus/collector.hpp"
#include "remote/prometheus/gpu_power.hpp"
#include "remote/prometheus/page.hpp"
#include "remote/prometheus/tally.hpp"

namespace inferometer::remote {
namespace {

std::string hint_for(const ServerPlan& plan) {
  const Server server = answering(plan);
  const std::string_view flag = server.metrics ? server.metrics->enabled_by : "";
  return (flag.empty() ? "" : fmt::format("{} needs {}; ", server.title, flag)) +
         "metrics.scrape.urls names another address";
}

class ScrapingCollector final : public MetricsCollector {
 public:
  explicit ScrapingCollector(Setup setup)
      : setup_{std::move(setup)}, tally_{setup_.plan}, power_{setup_.plan.dcgm_gpus} {
    const ServerMetricsPlan& plan = setup_.plan;
    // Who asks only for power may have a gateway with no page of its own.
    const bool needs_servers = !plan.addresses.empty() || plan.dcgm_addresses.empty();
    for (Page& page : pages_of(setup_)) {
      const auto problem = add_page(std::move(page));
      if (problem && needs_servers) throw Error{*problem, hint_for(setup_.server)};
    }
    for (const MetricsAddress& address : plan.dcgm_addresses) {
      const char* hint = "give the address of a DCGM exporter, whose usual port is 9400";
      if (const auto problem = add_page(page_at(address, setup_))) throw Error{*problem, hint};
      if (!std::ranges::find(pages_, address.url, &Page::url)->has_gpus)
        throw Error{address.url + " has no DCGM_FI_DEV_POWER_USAGE", hint};
    }
    if (const auto name = power_.unmatched()) {
      throw Error{fmt::format(R"(metrics.scrape.dcgm_gpus: no exporter has a GPU "{}")", *name),
                  "give the value of a gpu, UUID or pod label on its page"};
    }
  }

  void before_stage(bool goes_on) override {
    if (!goes_on && !thread_.joinable()) std::this_thread::sleep_for(counting_lag);  // For the warm-up's end.
    const std::scoped_lock lock{mutex_};
    tally_.open_stage(scrape_all({}));
    power_.start_stage();
    power_readings_ = 0;
    // Started here, so that it inherits the recorder's habit of giving way to the I/O threads.
    if (!thread_.joinable())
      thread_ = std::jthread{[this](const std::stop_token& stop) { keep_scraping(stop); }};
  }

  std::optional<ServerMetrics> end_stage(const StageResult& result) override {
    std::this_thread::sleep_until(setup_.anchor + result.end + counting_lag);
    const std::scoped_lock lock{mutex_};
    if (power_.count() > 0 && power_readings_ == 0) {
      tally_.note("a stage ended before a new reading of GPU power came",
                  "run for longer, or start dcgm-exporter with --collect-interval 1000");
    }
    tally_.close_stage(result, scrape_all({}));
    // Their file is written whole, so doing that after each of many short stages would cost their square.
    if (10 * tally_.stages() < 11 * stages_given_ && result.end - given_at_ < 5min) return std::nullopt;
    stages_given_ = tally_.stages();
    given_at_ = result.end;
    return tally_.result();
  }

  ServerMetrics finish() override {
    thread_ = {};
    for (const Page& page : pages_) {
      if (page.spellings.empty() && !page.has_gpus) {
        tally_.note(page.url + " has no metric of a known server",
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

  // Returns the problem, if it cannot be read.
  std::optional<std::string> add_page(Page page) {
    if (std::ranges::count(pages_, page.url, &Page::url) > 0) return std::nullopt;
    Sums ignored;
    auto problem = scrape(page, setup_.elapsed(), ignored, {});
    if (!problem) pages_.push_back(std::move(page));
    return problem;
  }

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
    const Duration time = setup_.elapsed();
    Sums gauges;
    bool is_whole = true;
    for (Page& page : pages_) {
      const auto problem = scrape(page, time, gauges, stop);
      if (problem && !stop.stop_requested()) tally_.note(*problem);
      is_whole = is_whole && !problem;
    }
    if (!is_whole) return time;  // A sum that lacks a replica would read as a drop.
    for (const auto& [gauge, sum] : gauges) {
      tally_.add_gauge(gauge->name,
                       {time, sum.value / (gauge->kind == Measure::Kind::averaged_gauge ? sum.count : 1)});
    }
    if (const std::optional<double> watts = power_.watts()) {
      tally_.add_gauge("gpu_watts", {time, *watts});
      tally_.add_gauge("gpu_count", {time, static_cast<double>(power_.count())});
      ++power_readings_;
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
    if (!reply.ok()) return failed(reply.cause());
    Exposition exposition = parse_exposition(reply.body);
    if (exposition.unreadable_lines > exposition.samples.size()) return failed("it is not a page of metrics");
    if (exposition.unreadable_lines > 0) tally_.note(page.url + " has lines that cannot be read");

    const SamplesByName samples = samples_of_model(std::move(exposition), setup_.server.model);
    for (const Measure& measure : measures()) take(page, measure, samples, time, gauges);
    page.has_gpus = power_.read(page.url, samples) || page.has_gpus;
    page.read_at = time;
    return std::nullopt;
  }

  void take(Page& page, const Measure& measure, const SamplesByName& samples, Duration time, Sums& gauges) {
    for (const std::string_view part : parts_of(measure)) {
      for (const Exposition::Sample& sample : page.samples_of(measure, part, samples)) {
        if (measure.is_gauge()) {
          gauges[&measure].value += sample.value;
          ++gauges[&measure].count;
        } else {
          tally_.add_count({measure, part, sample.labels, page.url}, {time, sample.value}, page.read_at);
        }
      }
    }
  }

  const Setup setup_;
  std::size_t stages_given_ = 0;
  Duration given_at_{};
  std::mutex mutex_;  // Over the next four.
  MetricsTally tally_;
  GpuPower power_;
  std::size_t power_readings_ = 0;  // In this stage.
  std::vector<Page> pages_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<MetricsCollector> scraping_collector(MetricsCollector::Setup setup) {
  return std::make_unique<ScrapingCollector>(std::move(setup));
}

}  // namespace inferometer::remote
