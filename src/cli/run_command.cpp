#include "base/log.hpp"
#include "cli/benchmark.hpp"
#include "cli/commands.hpp"
#include "cli/config_arguments.hpp"
#include "cli/shard_run.hpp"
#include "report/analysis/analyze.hpp"

namespace inferometer::cli {

int run_command(const Arguments& arguments) {
  std::vector<std::string> analyzed;
  std::optional<std::string> unified;
  CommandExtras extras{.description = "Benchmarks an LLM inference server."};
  extras.flags = {
      {"--analyze", "DIR...", "Run nothing; draw PNG charts of each folder's stage reports. Also -a.",
       [&](const std::string& folder) { analyzed.push_back(folder); }},
      {"--unified_analysis_dir", "DIR", "With --analyze, also draw all folders together there. Also -u.",
       [&](const std::string& folder) { unified = folder; }}};
  std::optional<Shard> shard;
  extras.flags.push_back(shard_flag(shard));
  extras.needs_config = [&] { return analyzed.empty(); };
  const auto config = load_run_config("run", arguments, extras);
  if (!config && !analyzed.empty()) report::analyze(analyzed, unified);
  if (config && unified)
    log::warning({.problem = "--unified_analysis_dir does nothing without --analyze DIR"});
  if (config && shard) return run_shard(*config, *shard);
  return config ? run_benchmark(*config) : exit_ok;
}

}  // namespace inferometer::cli
