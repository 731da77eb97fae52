#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/header.hpp"
#include "base/names.hpp"
#include "base/time.hpp"

namespace inferometer {

enum class MetricsSource : std::uint8_t { scrape, prometheus, google_managed };
constexpr auto names_of(MetricsSource /*tag*/) { return name_list("scrape", "prometheus", "google_managed"); }

struct MetricsAddress {
  std::string url;
  std::string authorization;  // The header's value; empty for none.
};

// Where the server's own metrics come from.
struct ServerMetricsPlan {
  MetricsSource source = MetricsSource::scrape;
  // The pages to scrape, or the one Prometheus. None: each server's /metrics, or Google's address.
  std::vector<MetricsAddress> addresses;
  std::vector<MetricsAddress> dcgm_addresses;  // Pages with the power of GPUs.
  std::vector<std::string> dcgm_gpus;          // The numbers, UUIDs or pods of those that count. None: all.
  std::vector<Header> headers;                 // For Prometheus: a token, a tenant.
  Duration interval = 1s;
  std::vector<std::string> filters;  // Each is one well-formed label matcher, with no space before its value.
  bool summary = true, per_stage = false;  // The reports to write.
};

}  // namespace inferometer
