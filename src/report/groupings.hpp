#pragma once

#include <array>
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
};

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
    Grouping{"route", "Route", &Tags::route, &ReportPlan::labels, escaped_name}};

}  // namespace inferometer::report
