#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/run_info.hpp"
#include "report/html/chart.hpp"
#include "report/html/document.hpp"
#include "report/sections.hpp"

namespace inferometer::report::html {

struct NamedRun {
  std::string name;
  const RunInfo& info;
  const RunSections& sections;
};

// One run gets a colour for each stage or figure; several get a colour each.
using Runs = std::span<const NamedRun>;

// These open a section and put its charts in it.
void add_load_charts(Document& page, Runs runs);
void add_percentile_charts(Document& page, Runs runs);
void add_timeline_charts(Document& page, Runs runs);
void add_length_charts(Document& page, Runs runs);

// "8 req/s" or "32 in flight".
std::string load_of(const RunInfo& info, const Section& stage);

// A run's stages on the axis of time.
std::vector<Band> stage_bands(const NamedRun& run);

// Opens a section, with the servers' gauges over time and, for one run, their own figures by stage.
void add_server_metrics(Document& page, Runs runs);

// Opens the section on sessions, for runs that have any. Several runs get only the charts.
void add_sessions(Document& page, Runs runs);

}  // namespace inferometer::report::html
