#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.hpp"
#include "report/figures_json.hpp"
#include "report/studies/index.hpp"

// Any file is refused, or gives an index that reads back and whose runs lie in the study's folder.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  report::StudyIndex index;
  try {
    index = report::parse_study_index({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  for (const report::StudyPoint& point : index.points) {
    if (!("study" / point.run_folder(0)).lexically_normal().string().starts_with("study/")) std::abort();
  }
  const std::string text =
      report::json_object([&](json::Writer& json) { report::write_study_index(json, index); });
  if (report::parse_study_index(text).points.size() != index.points.size()) std::abort();
  return 0;
}
