#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>

#include "base/log.hpp"
#include "compat/inferencex/inferencex.hpp"
#include "compat/sglang/sglang.hpp"
#include "compat/vllm/vllm.hpp"

// Each line is an argument. Any command line gives an Error or a config.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace compat = inferometer::compat;
  static const bool is_quiet = std::freopen("/dev/null", "w", stdout) != nullptr;
  inferometer::log::set_level(inferometer::log::Level::error);
  for (const compat::Tool& tool :
       {compat::vllm::tool(), compat::sglang::tool(), compat::inferencex::tool()}) {
    inferometer::flags::Arguments words{"--dry-run", "--model", "m"};
    if (tool.name == "vllm") words.insert(words.begin(), {"bench", "serve"});
    std::istringstream lines{std::string{data, data + size}};
    for (std::string line; std::getline(lines, line);) {
      // No input may turn the dry run off.
      if (line.find("dry") == std::string::npos) words.push_back(line);
    }
    try {
      if (is_quiet && tool.commands.front().run(words) != 0) std::abort();
    } catch (const inferometer::Error&) {
      continue;
    }
  }
  return 0;
}
