#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>

#include "compat/endpoints/config/flags.hpp"

namespace {

namespace endpoints = inferometer::compat::endpoints;

// With `as_flags`, each line is an argument.
endpoints::Config load_text(const std::string& text, bool as_flags) {
  inferometer::config::Findings findings;
  endpoints::Sources sources;
  sources.variables = [](const std::string& name) {
    return name.size() == 1 ? std::optional<std::string>{"$" + name} : std::nullopt;
  };
  if (as_flags) {
    std::vector<std::string> words;
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);) words.push_back(line);
    sources.flags = endpoints::read_flags(words, findings).keys;
  } else {
    sources.file = {"fuzz.yaml", text};
  }
  return endpoints::load(sources, findings);
}

}  // namespace

// Any file or flags give an Error or a config, and one without secrets is saved as one that loads the same.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text{data, data + size};
  endpoints::Config first;
  try {
    first = load_text(text, text.starts_with("--"));
  } catch (const inferometer::Error&) {
    return 0;
  }
  if (!first.plan.secrets.empty()) return 0;
  const std::string saved = endpoints::saved_yaml(first.settings);
  if (endpoints::saved_yaml(load_text(saved, false).settings) != saved) std::abort();
  return 0;
}
