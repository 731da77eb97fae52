#include <fmt/format.h>

#include "compat/endpoints/audit.hpp"
#include "compat/endpoints/commands.hpp"
#include "compat/endpoints/config/flags.hpp"
#include "compat/endpoints/data/indexed.hpp"
#include "compat/endpoints/data/trajectories.hpp"
#include "compat/endpoints/dataset.hpp"
#include "compat/endpoints/report_folder.hpp"
#include "net/platform.hpp"

namespace inferometer::compat::endpoints {
namespace {

void show_usage() {
  flags::Usage usage = flags_usage();
  usage.description = "Runs a benchmark as mlcommons/endpoints does. --no-FLAG turns a switch off.";
  usage.arguments = {
      {{"kind"}, "offline|online|from-config", "All at once, under a load pattern, or as a file says."}};
  const std::string text =
      R"(usage: inferometer benchmark offline --endpoints URL --model NAME
           --dataset PATH [FLAG...]
       inferometer benchmark online --load-pattern PATTERN [the same flags]
       inferometer benchmark from-config -c FILE [FLAG...]

)" + usage.description +
      "\n\n";
  flags::show_help(usage, text + flags::help_entries(usage.flags));
}

Config prepare(const Arguments& arguments) {
  const std::string kind = arguments.empty() ? "" : arguments.front();
  if (kind != "offline" && kind != "online" && kind != "from-config")
    throw Error{"benchmark must be followed by offline, online or from-config", "see benchmark --help"};
  Config config = load_config({arguments.begin() + 1, arguments.end()},
                              kind == "from-config" ? std::nullopt : std::optional<std::string_view>{kind});
  load_accuracy_rows(config.plan);
  if (indexed_of(config.plan.data)) load_rows(config.plan.data, config.plan);
  if (config.plan.data.sessions) dynamic_cast<const TrajectoriesPlan&>(*config.plan.data.front_end).check();
  return config;
}

int run_once(Config config) {
  if (const auto* rows = indexed_of(config.plan.data))
    settle_counts(config, rows->size(), net::allow_many_descriptors());
  config.plan.strict = false;  // Scripts rely on endpoints' exit codes, which know no verdict.
  config.plan.saved_config = [&](const Plan& /*resolved*/) {
    // endpoints' schema has no key for the mode.
    return fmt::format("# To repeat this run: inferometer benchmark from-config -c THIS_FILE --mode {}\n{}",
                       name_of(config.mode), saved_yaml(config.settings));
  };
  return or_exit(exit_set_up, [&] {
    const int code = console::benchmark(config.plan, report::Form::screen, write_files);
    return code == exit_ok || code > 128 ? code : exit_execution;
  });
}

}  // namespace

int benchmark_command(const Arguments& arguments) {
  if (flags::asks_for_help(arguments)) {
    show_usage();
    return exit_ok;
  }
  return or_exit(exit_bad_input, [&] {
    Config config = prepare(arguments);
    const ReportFolder folder{config.plan.storage};
    return config.audit ? run_with_audit(config, run_once) : run_once(config);
  });
}

}  // namespace inferometer::compat::endpoints
