#include "cli/benchmark.hpp"
#include "cli/commands.hpp"
#include "cli/config_arguments.hpp"

namespace inferometer::cli {

int run_command(const Arguments& arguments) {
  const auto config =
      load_run_config("run", arguments, {.description = "Benchmarks an LLM inference server."});
  return config ? run_benchmark(*config) : exit_ok;
}

}  // namespace inferometer::cli
