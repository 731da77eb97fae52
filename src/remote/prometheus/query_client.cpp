#include "remote/prometheus/query_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/secrets.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

std::string managed_url(const ServerMetricsPlan& plan, const GoogleAccount& account) {
  const std::string usual = "https://monitoring.googleapis.com";
  const std::string root =
      without_final_slash(first_variable({"CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING"}));
  // The config has made sure that a written URL is Google's.
  const std::string path = plan.addresses.empty() ? fmt::format("/v1/projects/{}/location/global/prometheus",
                                                                percent_encoded(account.project(), ":"))
                                                  : plan.addresses.front().url.substr(usual.size());
  return (root.empty() ? usual : root) + path;
}

}  // namespace

QueryClient::QueryClient(const ServerMetricsPlan& plan, Instant anchor)
    : headers_{plan.headers},
      anchor_{anchor},
      slice_{std::clamp<Duration>(plan.interval, 2s, 1min) * 240},
      anchor_seconds_{to_seconds(std::chrono::system_clock::now().time_since_epoch()) -
                      to_seconds(now() - anchor)} {
  if (plan.source == MetricsSource::google_managed) {
    google_.emplace().headers();
    url_ = managed_url(plan, *google_);
  } else {
    const MetricsAddress& address = plan.addresses.front();
    url_ = address.url;
    if (!address.authorization.empty()) headers_.push_back({"Authorization", address.authorization});
  }
}

std::string QueryClient::ask(const Parameters& parameters) {
  HttpRequest request{.use_proxy = true, .stall_timeout = 2min, .max_body_bytes = std::size_t{256} << 20U};
  request.url = url_ + "/api/v1/query?" + url_encoded(parameters);
  request.tls.trust_as_python = true;
  if (google_) request.headers = google_->headers();
  request.headers.insert(request.headers.end(), headers_.begin(), headers_.end());
  HttpResponse reply = send_patiently(client_, request);
  if (reply.ok()) return std::move(reply.body);
  // The problem is saved in the run's files, and a proxy may quote the header that it refuses.
  std::string problem = reply.failure == HttpFailure::unreachable ? "no connection" : describe_refusal(reply);
  for (const Header& header : request.headers) {
    const std::string secret = header.value.substr(header.value.find(' ') + 1);
    redact(problem, {&secret, 1});
  }
  throw Error{fmt::format("cannot query {}: {}", url_, problem)};
}

void QueryClient::compare_clocks() {
  const double before = to_seconds(now() - anchor_);
  const std::string body = ask({{"query", "time()"}});
  const double after = to_seconds(now() - anchor_);
  const std::optional<double> theirs = time_in_reply(body);
  if (!theirs) return;
  // Ours stands unless the exchange contradicts it. A whole number may have been cut from a later time.
  const double cut = *theirs == std::floor(*theirs) ? 1 : 0.001;
  anchor_seconds_ = std::clamp(anchor_seconds_, *theirs - after, *theirs + cut - before);
}

std::vector<StoredSeries> QueryClient::select(const std::string& selector, Duration from) {
  std::vector<StoredSeries> all;
  for (const Duration until = now() - anchor_; from < until; from += slice_) {
    const Duration end = std::min(from + slice_, until);
    const auto length = std::chrono::ceil<std::chrono::seconds>(end - from) + 1s;
    const std::string body = ask({{"query", fmt::format("{}[{}s]", selector, length.count())},
                                  {"time", fmt::format("{:.3f}", anchor_seconds_ + to_seconds(end))}});
    add_stored_series(body, anchor_seconds_, all);
  }
  return all;
}

std::vector<StoredSeries> QueryClient::samples(const std::string& name, const std::string& matchers,
                                               Duration from) {
  std::vector<StoredSeries> all = select(name + matchers, from);
  std::erase_if(all, [](const StoredSeries& series) { return series.points.empty(); });
  for (const std::string_view part : {"_count", "_sum", "_bucket"}) {
    if (all.empty() && name.ends_with(part))
      return as_classic(select(name.substr(0, name.size() - part.size()) + matchers, from), part);
  }
  return all;
}

}  // namespace inferometer::remote
