#include "base/log.hpp"
#include "cli/benchmark.hpp"
#include "cli/commands.hpp"
#include "cli/config_arguments.hpp"

namespace inferometer::cli {
namespace {

constexpr auto demo_config = R"(
server: {type: sim, sim: {profile: llama-3.2-1b-h100}}
api: {streaming: true}
load:
  type: trace_replay
  trace: {file: "builtin:azure-conv", speed: 12}
)";

}  // namespace

int demo_command(const Arguments& arguments) {
  const auto config = load_run_config(
      "demo", arguments,
      {.description =
           "Replays 1,000 requests of Microsoft's Azure LLM inference trace (CC BY 4.0) against the "
           "built-in simulator.",
       .base_yaml = demo_config});
  if (!config) return exit_ok;
  log::info(
      "The demo's trace is from Microsoft's Azure LLM inference dataset (CC BY 4.0; Patel et al., ISCA "
      "2024)");
  return run_benchmark(*config);
}

}  // namespace inferometer::cli
