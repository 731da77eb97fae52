#pragma once

#include <string>

namespace inferometer {

// What goes into mlcommons/endpoints' result files.
struct EndpointsReports {
  bool early_stopping = true;
  bool all_chunks = false;      // The event log has each chunk of a reply, and not only the first.
  bool loadgen_window = false;  // Rates run to the end of the request that was issued last.
  std::string run_config;       // A JSON object, which the summary repeats; empty for none.
};

}  // namespace inferometer
