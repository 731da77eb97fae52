#include <cstdint>
#include <cstdlib>

#include "base/base64.hpp"
#include "prompts/media/media.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  using namespace inferometer::workload;
  const std::string_view bytes{reinterpret_cast<const char*>(data), size};
  const auto image = inspect_image(bytes);
  if (image && (image->width < 1 || image->height < 1)) std::abort();
  const auto decoded = decode_base64(bytes);
  if ((decoded && decoded->size() > size) || decode_base64(base64(bytes)) != bytes) std::abort();
  return 0;
}
