#include <cstdint>
#include <cstdlib>

#include "wire/decoding.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string_view body{reinterpret_cast<const char*>(data), size};
  const auto api = static_cast<ApiType>(size % names_of(ApiType{}).size());
  if (!same_result(wire::decode(api, body, 0), wire::decode(api, body, size))) std::abort();
  return 0;
}
