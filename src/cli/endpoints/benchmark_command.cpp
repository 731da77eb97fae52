#include <fmt/format.h>

#include "cli/benchmark.hpp"
#include "cli/commands.hpp"
#include "cli/endpoints/audit.hpp"
#include "cli/endpoints/commands.hpp"
#include "cli/endpoints/dataset.hpp"
#include "cli/endpoints/loading.hpp"
#include "cli/endpoints/report_folder.hpp"
#include "cli/help/usage.hpp"
#include "config/endpoints/flags.hpp"
#include "config/reference.hpp"
#include "model/plan/indexed_data.hpp"
#include "net/platform.hpp"
#include "sessions/trajectory_source.hpp"

namespace inferometer::cli::endpoints {
namespace {

void show_usage() {
  Usage usage;
  usage.description = "Runs a benchmark as mlcommons/endpoints does. --no-FLAG turns a switch off.";
  usage.arguments = {
      {{"kind"}, "offline|online|from-config", "All at once, under a load pattern, or as a file says."}};
  std::string text =
      R"(usage: inferometer benchmark offline --endpoints URL --model NAME --dataset PATH [FLAG...]
       inferometer benchmark online --load-pattern PATTERN [the same flags]
       inferometer benchmark from-config -c FILE [FLAG...]

)" + usage.description +
      "\n\n";
  for (const auto& [names, placeholder, help] : config::endpoints::flags_help()) {
    usage.flags.push_back({names, placeholder, help});
    text += config::help_entry(fmt::format("{} {}", fmt::join(names, ", "), placeholder), help);
  }
  show_help(std::move(usage), text);
}

config::endpoints::Config prepare(const Arguments& arguments) {
  const std::string kind = arguments.empty() ? "" : arguments.front();
  if (kind != "offline" && kind != "online" && kind != "from-config")
    throw Error{"benchmark must be followed by offline, online or from-config", "see benchmark --help"};
  config::endpoints::Config config =
      load_config({arguments.begin() + 1, arguments.end()},
                  kind == "from-config" ? std::nullopt : std::optional<std::string_view>{kind});
  load_accuracy_rows(config.plan);
  if (config.plan.data.indexed) load_rows(config.plan.data, config.plan);
  if (const auto& sessions = config.plan.data.sessions) workload::check_trajectories(*sessions->trajectories);
  return config;
}

int run(config::endpoints::Config config) {
  if (const auto& rows = config.plan.data.indexed)
    config::endpoints::settle_counts(config, rows->size(), net::allow_many_descriptors());
  RunConfig run;
  run.plan = config.plan;
  run.strict = false;  // Scripts rely on endpoints' exit codes, which know no verdict.
  run.saved_yaml = [&](const Plan& /*resolved*/) {
    // endpoints' schema has no key for the mode.
    return fmt::format("# To repeat this run: inferometer benchmark from-config -c THIS_FILE --mode {}\n{}",
                       name_of(config.mode), config::endpoints::saved_yaml(config.settings));
  };
  return or_exit(exit_set_up, [&] {
    const int code = run_benchmark(run);
    return code == exit_ok || code > 128 ? code : exit_execution;
  });
}

}  // namespace

int benchmark_command(const Arguments& arguments) {
  if (asks_for_help(arguments)) {
    show_usage();
    return exit_ok;
  }
  return or_exit(exit_bad_input, [&] {
    config::endpoints::Config config = prepare(arguments);
    const ReportFolder folder{config.plan.storage};
    return config.audit ? run_with_audit(config, run) : run(config);
  });
}

}  // namespace inferometer::cli::endpoints
