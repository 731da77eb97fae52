#pragma once

#include <string>

#include "json/value.hpp"
#include "model/run_info.hpp"

namespace inferometer::compat::endpoints {

// What goes into the result files, from the run's `ToolPlan`.
struct ResultSettings {
  explicit ResultSettings(const RunInfo& info) {
    const json::Value stored = json::parse(info.report.tool.value().settings);
    early_stopping = stored["early_stopping"].is_true();
    all_chunks = stored["all_chunks"].is_true();
    loadgen_window = stored["loadgen_window"].is_true();
    run_config = stored["run_config"].text;
  }

  bool early_stopping;
  bool all_chunks;         // The event log has each chunk of a reply, and not only the first.
  bool loadgen_window;     // Rates run to the end of the request that was issued last.
  std::string run_config;  // A JSON object, which the summary repeats; empty for none.
};

}  // namespace inferometer::compat::endpoints
