#include <cstdint>
#include <cstdlib>
#include <string>

#include "config/config.hpp"

namespace {

using inferometer::config::Config;

Config load_text(std::string text) {
  inferometer::config::Findings findings;
  return load({.documents = {{"fuzz.yaml", std::move(text)}}}, findings);
}

}  // namespace

// Any bytes give an Error or a config, and a config without secrets is saved as one that loads the same.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Config first;
  try {
    first = load_text({data, data + size});
  } catch (const inferometer::Error&) {
    return 0;
  }
  const std::string saved = saved_yaml(first.settings, first.plan);
  if (!first.plan.secrets.empty()) return 0;
  const Config second = load_text(saved);
  if (saved_yaml(second.settings, second.plan) != saved) std::abort();
  return 0;
}
