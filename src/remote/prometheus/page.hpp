#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "remote/http.hpp"
#include "remote/prometheus/collector.hpp"
#include "remote/prometheus/exposition.hpp"
#include "remote/prometheus/measures.hpp"

namespace inferometer::remote {

using SamplesByName = std::map<std::string_view, std::vector<Exposition::Sample>>;

// A server of several models labels each one's series. One that knows ours by another name is taken whole.
SamplesByName samples_of_model(Exposition page, std::string_view model);

// One server's page of metrics.
struct Page {
  HttpRequest request;
  std::string url;
  HttpClient client;
  std::optional<Duration> read_at;
  bool has_gpus = false;
  // Kept once chosen: a server that has two spellings must not be counted under both.
  std::map<std::string_view, const Spelling*> spellings;

  HttpResponse fetch();
  // The samples that add up to one of `parts_of(measure)`. Their names are among their labels.
  std::vector<Exposition::Sample> samples_of(const Measure& measure, std::string_view part,
                                             const SamplesByName& samples);
  // The name in its series, which for an alias or an adapter is not the one asked for. Empty unless it has
  // just one.
  std::string only_model();
};

Page page_at(const MetricsAddress& address, const MetricsCollector::Setup& setup);

// Those that are to be scraped, or else each server's own.
std::vector<Page> pages_of(const MetricsCollector::Setup& setup);

}  // namespace inferometer::remote
