#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "input/unpack.hpp"
#include "workload/memory_bytes.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer::workload;
  try {
    const std::string_view stored{reinterpret_cast<const char*>(data), size};
    std::string text;
    inferometer::input::fill_to(
        std::size_t{1} << 18U, text,
        *inferometer::input::unpack({}, std::make_unique<MemoryBytes>(stored, 7), "rows"));
  } catch (const inferometer::Error& error) {
    if (error.diagnostics().front().file.empty()) std::abort();
  }
  return 0;
}
