#include <fmt/core.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/accuracy_phases.hpp"
#include "cli/commands.hpp"
#include "cli/config_arguments.hpp"

namespace inferometer::cli {

int validate_command(const Arguments& arguments) {
  bool show = false;
  const auto config = load_run_config("validate", arguments,
                                      {.description = "Checks a config, without network or data files.",
                                       .flags = {{"--print", "", "Print the config as a run would save it.",
                                                  [&](const std::string& /*value*/) { show = true; }}}});
  if (!config) return exit_ok;
  const Plan& plan = config->plan;
  std::string parts;
  if (measures_performance(plan)) {
    parts = fmt::format("{} of {} load, {} data, ", count_of(plan.load.stages.size(), "stage"),
                        name_of(plan.load.type), name_of(plan.data.type));
  }
  if (plan.accuracy) parts += count_of(accuracy_phase_count(plan), "accuracy dataset") + ", ";
  print(show ? config->saved_yaml(plan)
             : fmt::format("The config is valid: {}{} API.\n", parts, name_of(plan.api.type)));
  return exit_ok;
}

}  // namespace inferometer::cli
