#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "remote/cloud/exchange.hpp"
#include "remote/documents.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace remote = inferometer::remote;
  const std::string text{reinterpret_cast<const char*>(data), size};
  if (remote::xml_text(text, "Key").size() > size) std::abort();
  if (remote::describe_refusal({.status = 400, .body = text}).size() > 500) std::abort();
  try {
    remote::parse_ini(text, "file");
  } catch (const inferometer::Error& error) {
    if (error.diagnostics().front().line == 0) std::abort();
  }
  return 0;
}
