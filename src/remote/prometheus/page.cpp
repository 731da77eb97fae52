#include "remote/prometheus/page.hpp"

#include <algorithm>

#include "remote/prometheus/tally.hpp"
#include "remote/url.hpp"

namespace inferometer::remote {
namespace {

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

}  // namespace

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

HttpResponse Page::fetch() {
  HttpResponse reply = client.send(request);
  // Some releases of vLLM redirect to /metrics/.
  const std::string moved = resolve_url(request.url, std::string{reply.header("Location")});
  if (reply.status / 100 != 3 || origin_of(moved) != origin_of(request.url)) return reply;
  request.url = moved;
  return client.send(request);
}

const std::string& Page::spelling_of(const Measure& measure, const SamplesByName& samples) {
  std::string& chosen = spellings[measure.name];
  for (const std::string& spelling : measure.spellings) {
    if (chosen.empty() && samples.contains(measure.telltale(spelling))) chosen = spelling;
  }
  return chosen;
}

std::vector<Page> pages_of(const MetricsCollector::Setup& setup) {
  std::vector<MetricsAddress> addresses;
  if (setup.plan.source == MetricsSource::scrape) addresses = setup.plan.addresses;
  if (addresses.empty()) {
    for (const std::string& url : all_urls(setup.server)) addresses.push_back({url + "/metrics"});
  }
  std::vector<Page> pages;
  pages.reserve(addresses.size());
  for (const MetricsAddress& address : addresses) pages.push_back(page_at(address, setup));
  return pages;
}

}  // namespace inferometer::remote
