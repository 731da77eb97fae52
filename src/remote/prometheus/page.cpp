#include "remote/prometheus/page.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "model/servers.hpp"
#include "remote/prometheus/tally.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

std::string_view model_of(const Exposition::Sample& sample) {
  for (const Server& server : servers()) {
    if (server.metrics == nullptr) continue;
    // Routers and collectors change the prefix's last character.
    if (sample.name.starts_with(server.metrics->prefix.substr(0, server.metrics->prefix.size() - 1)))
      return label_of(sample.labels, server.metrics->model_label);
  }
  return {};
}

}  // namespace

SamplesByName samples_of_model(Exposition page, std::string_view model) {
  const bool names_ours = std::ranges::count(page.samples, model, model_of) > 0;
  SamplesByName samples;
  for (Exposition::Sample& sample : page.samples) {
    const bool is_ours = !names_ours || model_of(sample).empty() || model_of(sample) == model;
    if (is_ours && is_usable(sample.value)) samples[sample.name].push_back(std::move(sample));
  }
  return samples;
}

HttpResponse Page::fetch() {
  HttpResponse reply = client.send(request);
  // Some releases of vLLM redirect to /metrics/.
  const std::string moved = resolve_url(request.url, reply.header("Location"));
  if (reply.status / 100 != 3 || origin_of(moved) != origin_of(request.url)) return reply;
  request.url = moved;
  return client.send(request);
}

std::vector<Exposition::Sample> Page::samples_of(const Measure& measure, std::string_view part,
                                                 const SamplesByName& samples) {
  for (const Spelling& spelling : measure.spellings) {
    if (samples.contains(measure.telltale(spelling))) spellings.try_emplace(measure.name, &spelling);
  }
  const auto chosen = spellings.find(measure.name);
  if (chosen == spellings.end()) return {};
  std::vector<Exposition::Sample> all;
  for (const Spelling::Term& term : chosen->second->terms) {
    const auto found = samples.find(term.name + std::string{part});
    if (found == samples.end()) continue;
    for (Exposition::Sample sample : found->second) {
      sample.labels["__name__"] = term.name;
      sample.value *= term.sign;
      all.push_back(std::move(sample));
    }
  }
  chosen->second->keep_counted(all);
  return all;
}

std::string Page::only_model() {
  const HttpResponse reply = fetch();
  const Exposition page = reply.ok() ? parse_exposition(reply.body) : Exposition{};
  std::set<std::string_view> models;
  for (const Exposition::Sample& sample : page.samples) models.insert(model_of(sample));
  models.erase("");
  return models.size() == 1 ? std::string{*models.begin()} : "";
}

Page page_at(const MetricsAddress& address, const MetricsCollector::Setup& setup) {
  const ServerPlan& server = setup.server;
  Page page;
  page.url = page.request.url = address.url;
  page.request.tls = {server.cert_path, server.key_path, server.ca_path, server.verify_tls};
  page.request.as_the_load = true;
  page.request.timeout = 5s;
  if (!address.authorization.empty()) {
    page.request.headers = {{"Authorization", address.authorization}};
  } else if (std::ranges::count(all_urls(server), origin_of(address.url), origin_of) > 0) {
    page.request.headers = setup.server_headers;  // The server's key goes to no other host.
  }
  return page;
}

std::vector<Page> pages_of(const MetricsCollector::Setup& setup) {
  std::vector<MetricsAddress> addresses;
  if (setup.plan.source == MetricsSource::scrape) addresses = setup.plan.addresses;
  if (addresses.empty()) {
    const MetricNames* names = answering(setup.server).metrics;
    const std::string path{names ? names->path : MetricNames{}.path};
    for (const std::string& url : all_urls(setup.server)) addresses.push_back({url + path});
  }
  std::vector<Page> pages;
  pages.reserve(addresses.size());
  for (const MetricsAddress& address : addresses) pages.push_back(page_at(address, setup));
  return pages;
}

}  // namespace inferometer::remote
