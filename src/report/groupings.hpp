#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "model/request.hpp"
#include "model/run_info.hpp"

namespace inferometer::report {

// A way to split a run's requests, which gives each part its files and a line on the console.
struct Grouping {
  std::string_view key, heading;
  std::string Tags::* tag;
  GroupReports ReportPlan::* switches;
  std::string (*file_name)(const RunInfo& info, const std::string& name);
  // The replies name its parts. They come and go as a router pleases, so they have no say in the run's
  // verdict.
  bool is_from_replies = false;
};

// Of a grouping from replies, whose header may turn out to differ for every request.
constexpr std::size_t max_named_parts = 256;
constexpr std::string_view other_parts = "(others)";

// Distinct for distinct names, and holds no "/".
std::string escaped_name(const RunInfo& info, const std::string& name);

// Its place among the run's URLs, from 0.
std::string url_number(const RunInfo& info, const std::string& url);

inline constexpr std::array groupings{
    Grouping{"label", "Workload", &Tags::label, &ReportPlan::labels, escaped_name},
    Grouping{"adapter", "Adapter", &Tags::adapter, &ReportPlan::adapters, escaped_name},
    Grouping{"url", "URL", &Tags::url, &ReportPlan::urls, url_number},
    Grouping{"tenant", "Tenant", &Tags::tenant, &ReportPlan::labels, escaped_name},
    Grouping{"model", "Model", &Tags::model, &ReportPlan::labels, escaped_name},
    Grouping{"route", "Route", &Tags::route, &ReportPlan::labels, escaped_name},
    Grouping{"upstream", "Upstream", &Tags::upstream, &ReportPlan::upstreams, escaped_name, true}};

}  // namespace inferometer::report
