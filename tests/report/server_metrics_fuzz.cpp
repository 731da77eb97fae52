#include <simdjson.h>

#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "records/server_metrics_file.hpp"
#include "report/server_metrics.hpp"
#include "support/temp_folder.hpp"

// Any file is refused, or gives a report that is valid JSON.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const inferometer::TempFolder folder;
  try {
    const auto path = folder.write("file", {reinterpret_cast<const char*>(data), size});
    const auto metrics = inferometer::records::read_server_metrics_file(path);
    simdjson::dom::parser parser;
    if (parser.parse(inferometer::report::prometheus_json(metrics, {})).error() != simdjson::SUCCESS)
      std::abort();
  } catch (const inferometer::Error&) {
    return 0;
  }
  return 0;
}
