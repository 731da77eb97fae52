#include <cstdint>
#include <cstdlib>

#include "base/json_text.hpp"
#include "scoring/agent_actions.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string text{reinterpret_cast<const char*>(data), size};
  const std::string call =
      R"([{"function": {"name": "bash", "arguments": {"cmd": )" + json_string(text) + "}}}]";
  for (const std::string& calls : {text, call}) {
    for (const Domain domain : {Domain::coding, Domain::workflow}) {
      const double score =
          scoring::grade_turn({domain, {"ls", "I001"}}, {.output = text, .tool_calls = calls}).score;
      if (score < 0 || score > 1) std::abort();
    }
  }
  return 0;
}
