#include "cli/benchmark.hpp"
#include "cli/commands.hpp"
#include "cli/config_arguments.hpp"

namespace inferometer::cli {
namespace {

constexpr auto demo_config = R"(
server: {type: sim}
api: {streaming: true}
load:
  type: trace_replay
  trace: {file: "builtin:azure-conv", speed: 30}
)";

}  // namespace

int demo_command(const Arguments& arguments) {
  const auto config = load_run_config(
      "demo", arguments,
      {.description =
           "Replays 1,000 requests of Microsoft's Azure LLM inference trace (CC BY 4.0) against the "
           "built-in simulator.",
       .base_yaml = demo_config});
  return config ? run_benchmark(*config) : exit_ok;
}

}  // namespace inferometer::cli
