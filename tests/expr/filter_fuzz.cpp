#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"
#include "expr/lambda/filter.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const inferometer::expr::lambda::Filter filter{{reinterpret_cast<const char*>(data), size}};
    const bool is_kept = filter.keeps(R"({"n": 7, "name": "é", "spans": [{"a": -2.5}, {"a": null}]})");
    if (!filter.reads("spans") && filter.keeps(R"({"n": 7, "name": "é"})") != is_kept) std::abort();
  } catch (const inferometer::Error&) {
    return 0;
  }
  return 0;
}
