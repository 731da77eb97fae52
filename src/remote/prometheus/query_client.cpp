#include "remote/prometheus/query_client.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/secrets.hpp"
#include "remote/environment.hpp"
#include "remote/url.hpp"

namespace inferometer::remote {
namespace {

std::string managed_url(const ServerMetricsPlan& plan, const GoogleAccount& account) {
  const std::string usual = "https://monitoring.googleapis.com";
  const std::string root =
      without_final_slash(first_variable({"CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING"}));
  // The config has made sure that a written URL is Google's.
  const std::string path = plan.addresses.empty() ? fmt::format("/v1/projects/{}/location/global/prometheus",
                                                                percent_encode(account.project(), ":"))
                                                  : plan.addresses.front().url.substr(usual.size());
  return (root.empty() ? usual : root) + path;
}

double unix_seconds() { return to_seconds(std::chrono::system_clock::now().time_since_epoch()); }

// simdjson throws its own errors at a reply of another shape.
void read_result(const std::string& body, const auto& read) {
  try {
    simdjson::dom::parser parser;
    read(simdjson::dom::element{parser.parse(body)["data"]["result"]});
  } catch (const simdjson::simdjson_error&) {
    throw Error{"the reply is not that of Prometheus's query API"};
  }
}

}  // namespace

QueryClient::QueryClient(const ServerMetricsPlan& plan, Instant anchor)
    : anchor_{anchor},
      slice_{std::clamp<Duration>(plan.interval, 2s, 1min) * 240},
      anchor_seconds_{unix_seconds() - to_seconds(now() - anchor)} {
  if (plan.source == MetricsSource::google_managed) {
    google_.emplace().headers();
    address_.url = managed_url(plan, *google_);
  } else {
    address_ = plan.addresses.front();
  }
}

std::string QueryClient::ask(const Parameters& parameters) {
  HttpRequest request{.use_proxy = true, .stall_timeout = 2min, .max_body_bytes = std::size_t{256} << 20U};
  request.url = address_.url + "/api/v1/query?" + url_encoded(parameters);
  request.tls.trust_as_python = true;
  if (google_) request.headers = google_->headers();
  if (!address_.authorization.empty()) request.headers.push_back({"Authorization", address_.authorization});
  HttpResponse reply = send_patiently(client_, request);
  if (reply.ok()) return std::move(reply.body);
  // The problem is saved in the run's files, and a proxy may quote the header that it refuses.
  std::string problem = reply.failure == HttpFailure::unreachable ? "no connection" : describe_refusal(reply);
  for (const Header& header : request.headers) {
    const std::string secret = header.value.substr(header.value.find(' ') + 1);
    if (header.name == "Authorization") redact(problem, {&secret, 1});
  }
  throw Error{fmt::format("cannot query {}: {}", address_.url, problem)};
}

void QueryClient::compare_clocks() {
  const double before = to_seconds(now() - anchor_);
  const std::string body = ask({{"query", "time()"}});
  const double after = to_seconds(now() - anchor_);
  read_result(body, [&](simdjson::dom::element result) {
    double theirs = 0;
    if (result.at(0).get(theirs) != simdjson::SUCCESS) return;
    // Ours stands unless the exchange contradicts it. A whole number may have been cut from a later time.
    const double cut = theirs == std::floor(theirs) ? 1 : 0.001;
    anchor_seconds_ = std::clamp(anchor_seconds_, theirs - after, theirs + cut - before);
  });
}

std::vector<StoredSeries> QueryClient::samples(const std::string& selector, Duration from) {
  std::map<Labels, std::vector<Point>> found;
  const auto take_series = [&](simdjson::dom::element series) {
    Labels labels;
    for (const auto label : simdjson::dom::object{series["metric"]}) {
      labels.emplace(label.key, std::string_view{label.value});
    }
    std::vector<Point>& points = found[labels];
    for (const auto pair : simdjson::dom::array{series["values"]}) {
      const double seconds = double{pair.at(0)} - anchor_seconds_;
      double value = 0;
      if (!parse_sample_value(pair.at(1), value) || !is_usable(value) || std::abs(seconds) > max_seconds)
        continue;
      const Duration time = from_seconds(seconds);
      if (points.empty() || time > points.back().time) points.push_back({time, value});  // Slices overlap.
    }
  };
  for (const Duration until = now() - anchor_; from < until; from += slice_) {
    const Duration end = std::min(from + slice_, until);
    const auto length = std::chrono::ceil<std::chrono::seconds>(end - from) + 1s;
    const std::string body = ask({{"query", fmt::format("{}[{}s]", selector, length.count())},
                                  {"time", fmt::format("{:.3f}", anchor_seconds_ + to_seconds(end))}});
    read_result(body, [&](simdjson::dom::element result) {
      for (const auto series : simdjson::dom::array{result}) take_series(series);
    });
  }
  std::vector<StoredSeries> all;
  for (auto& [labels, points] : found) {
    if (!points.empty()) all.push_back({labels, std::move(points)});
  }
  return all;
}

}  // namespace inferometer::remote
