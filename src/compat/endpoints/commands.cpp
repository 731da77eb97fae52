#include "compat/endpoints/commands.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <set>

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "compat/endpoints/config/flags.hpp"
#include "compat/endpoints/config/templates.hpp"
#include "config/yaml_reader.hpp"
#include "net/platform.hpp"

namespace inferometer::compat::endpoints {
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

int validate_yaml_command(const Arguments& arguments) {
  std::string file;
  bool verbose = false;
  Options options{"validate-yaml", "Checks a config of mlcommons/endpoints, without network or data files."};
  options.add("-c,--config", "FILE", "The config.", file).is_required = true;
  options.add_switch("-v,-vv,--verbose", "Also prints it with its defaults, and without its secrets.",
                     verbose);
  return or_exit(exit_bad_input, [&] {
    if (!options.parse(arguments)) return exit_ok;
    const Config config = load_config({"--config=" + file}, std::nullopt);
    print(verbose ? saved_yaml(config.settings) : printable(file) + " is valid\n");
    return exit_ok;
  });
}

constexpr auto template_names = names_of(Template{});

int write_template(const std::string& kind) {
  return or_exit(exit_set_up, [&] {
    console::write_new_config(kind + "_template.yaml", template_yaml(from_name<Template>(kind).value()));
    print("Wrote " + kind + "_template.yaml\n");
    return exit_ok;
  });
}

int info_command(const Arguments& arguments) {
  Options options{"info", "Prints the version, and what this machine has for sending load."};
  if (!options.parse(arguments)) return exit_ok;
  utsname system{};
  ::uname(&system);
  const double memory =
      static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  print(fmt::format("inferometer  {}\nSystem       {} {} {}\nCPUs         {} available of {}\n", version(),
                    system.sysname, system.release, system.machine, net::available_cpus(),
                    ::sysconf(_SC_NPROCESSORS_ONLN)));
  print(fmt::format("Memory       {:.1f} GiB\nSockets      {}\n", memory / 0x1p30,
                    with_commas(static_cast<std::uint64_t>(net::allow_many_descriptors()))));
  return exit_ok;
}

int eval_command(const Arguments& /*arguments*/) {
  throw UsageError{"eval is a stub in mlcommons/endpoints, and no command here",
                   "for accuracy scores, run benchmark offline --endpoints URL --model NAME --mode acc "
                   "--dataset acc:PATH,accuracy_config.eval_method=string_match,"
                   "accuracy_config.extractor=identity_extractor"};
}

void refuse_config(const Node& file) {
  if (!file["endpoint_config"].is_set() || file["server"].is_set() || file["load"].is_set()) return;
  throw Error{
      file["endpoint_config"].origin.diagnostic("this config is in mlcommons/endpoints' schema",
                                                "run it with inferometer benchmark from-config -c FILE")};
}

constexpr auto commands = std::to_array<flags::Command>({
    {"benchmark", "Run mlcommons/endpoints' offline, online or from-config", benchmark_command},
    {"probe", "Send a few requests, to see that a server answers", probe_command},
    {"validate-yaml", "Check a config of mlcommons/endpoints", validate_yaml_command},
    {"info", "Print the version and this machine's resources", info_command},
    {"eval", "", eval_command},
});

}  // namespace

Tool tool() { return {tool_name, commands, write_files, refuse_config, template_names, write_template}; }

int or_exit(int exit_code, const std::function<int()>& step) try {
  return step();
} catch (const Error& error) {
  return console::fail(error, exit_code);
}

Config load_config(const Arguments& arguments, std::optional<std::string_view> type, bool needs_datasets) {
  config::Findings findings;
  Invocation invocation = read_flags(arguments, findings);
  if (type && invocation.file) throw Error{"this command takes no config file", "use benchmark from-config"};
  if (!type && !invocation.file) throw Error{"no config file is named", "give it with -c FILE"};
  if (type) invocation.keys.reach("type", {}).assign(config::text_node(std::string{*type}));

  Sources sources;
  if (!type) sources.file = {*invocation.file, read_file(*invocation.file, config::max_config_bytes)};
  sources.flags = std::move(invocation.keys);
  sources.mode = invocation.mode;
  sources.needs_datasets = needs_datasets;
  sources.variables = variable;
  sources.now = std::chrono::system_clock::now();
  std::error_code error;
  sources.temp_folder = std::filesystem::temp_directory_path(error);
  try {
    Config loaded = load(sources, findings);
    log::hide(loaded.plan.secrets);
    if (invocation.verbose || loaded.settings["verbose"].is_true()) log::set_level(log::Level::debug);
    log_findings(findings);
    return loaded;
  } catch (const Error&) {
    log_findings(findings);
    throw;
  }
}

}  // namespace inferometer::compat::endpoints
