#include <cstdint>
#include <cstdlib>

#include "wire/decoding.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (!inferometer::wire::splits_alike({reinterpret_cast<const char*>(data), size}, size)) std::abort();
  return 0;
}
