#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "base/error.hpp"
#include "expr/target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer::expr;
  std::optional<Target> target;
  try {
    target = parse_target({reinterpret_cast<const char*>(data), size});
  } catch (const inferometer::Error&) {
    return 0;
  }
  if (!std::isfinite(target->limit) || parse_figure(figure_name(target->figure)) != target->figure)
    std::abort();
  return 0;
}
