#include <cstdint>
#include <cstdlib>

#include "remote/prometheus/exposition.hpp"

// Labels that were read are read the same once written again.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace remote = inferometer::remote;
  const remote::Exposition page = remote::parse_exposition({reinterpret_cast<const char*>(data), size});
  for (const remote::Exposition::Sample& sample : page.samples) {
    const std::string line = "a{" + remote::labels_text(sample.labels) + "} 1";
    const remote::Exposition again = remote::parse_exposition(line);
    if (again.samples.size() != 1 || again.samples.front().labels != sample.labels) std::abort();
  }
  return 0;
}
