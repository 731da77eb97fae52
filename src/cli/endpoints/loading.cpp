#include "cli/endpoints/loading.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/file.hpp"
#include "base/log.hpp"
#include "cli/endpoints/commands.hpp"
#include "config/endpoints/flags.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::cli::endpoints {
namespace {

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value ? std::optional<std::string>{value} : std::nullopt;
}

// A key of `model_params` is looked at for each dataset, and is named once.
void log_findings(const config::Findings& findings) {
  std::set<std::string> named;
  for (const Diagnostic& warning : findings.warnings) {
    if (named.insert(warning.problem).second) log::warning(warning);
  }
  for (const std::string& note : findings.notes) log::info(note);
}

}  // namespace

int or_exit(int exit_code, const std::function<int()>& step) {
  try {
    return step();
  } catch (const Error& error) {
    for (const Diagnostic& diagnostic : error.diagnostics()) log::error(diagnostic);
    return exit_code;
  }
}

bool asks_for_help(const Arguments& arguments) {
  return std::ranges::any_of(arguments,
                             [](const std::string& word) { return word == "-h" || word == "--help"; });
}

config::endpoints::Config load_config(const Arguments& arguments, std::optional<std::string_view> type,
                                      bool needs_datasets) {
  config::Findings findings;
  config::endpoints::Invocation invocation = config::endpoints::read_flags(arguments, findings);
  if (type && invocation.file) throw Error{"this command takes no config file", "use benchmark from-config"};
  if (!type && !invocation.file) throw Error{"no config file is named", "give it with -c FILE"};
  if (type) invocation.keys.reach("type", {}).assign(config::text_node(std::string{*type}));

  config::endpoints::Sources sources;
  if (!type) sources.file = {*invocation.file, read_file(*invocation.file, config::max_config_bytes)};
  sources.flags = std::move(invocation.keys);
  sources.mode = invocation.mode;
  sources.needs_datasets = needs_datasets;
  sources.variables = variable;
  sources.now = std::chrono::system_clock::now();
  std::error_code error;
  sources.temp_folder = std::filesystem::temp_directory_path(error);
  try {
    config::endpoints::Config loaded = config::endpoints::load(sources, findings);
    log::hide(loaded.plan.secrets);
    if (invocation.verbose || loaded.settings["verbose"].is_true()) log::set_level(log::Level::debug);
    log_findings(findings);
    return loaded;
  } catch (const Error&) {
    log_findings(findings);
    throw;
  }
}

}  // namespace inferometer::cli::endpoints
