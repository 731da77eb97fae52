#include "cli/config_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "compat/tools.hpp"
#include "config/reference.hpp"
#include "config/shortcuts.hpp"
#include "config/yaml_reader.hpp"
#include "shards/rank.hpp"

namespace inferometer::cli {
namespace {

void set_log_level(const std::string& name) {
  constexpr auto names = name_list("debug", "info", "warning", "error", "critical");
  const auto* level = std::ranges::find(names, lower_case(name));
  if (level == names.end()) throw Error{"must be DEBUG, INFO, WARNING, ERROR or CRITICAL"};
  log::set_level(std::min(static_cast<log::Level>(level - names.begin()), log::Level::error));
}

void log_findings(const config::Findings& findings) {
  for (const Diagnostic& warning : findings.warnings) log::warning(warning);
  for (const std::string& note : findings.notes) log::info(note);
}

config::Config load_and_log(const config::Sources& sources) {
  config::Findings findings;
  try {
    config::Config loaded = config::load(sources, findings);
    log_findings(findings);
    return loaded;
  } catch (const Error&) {
    // An ignored key often explains a missing one.
    log_findings(findings);
    throw;
  }
}

Plan plan_of(config::Config loaded, bool strict) {
  loaded.plan.strict = strict;
  // Shared, since a plan is often copied.
  loaded.plan.saved_config = [settings = std::make_shared<config::Node>(std::move(loaded.settings))](
                                 const Plan& resolved) { return config::saved_yaml(*settings, resolved); };
  return std::move(loaded.plan);
}

}  // namespace

ConfigOptions::ConfigOptions(const std::string& command, const std::string& description,
                             const std::string& base_yaml)
    : Options{command, description, {.prefixes = true}}, name_{command} {
  if (!base_yaml.empty()) sources_.documents.push_back({"the settings of " + command, base_yaml});
}

void ConfigOptions::add_shard(std::optional<Shard>& shard) {
  add("--shard", "K/N",
      "Be shard K, from 0, of N processes that share the load; `auto` asks MPI, Slurm or Kubernetes.",
      [&shard](Text value) {
        shard = shards::parse_shard(value, [](const char* name) { return first_variable({name}); });
      });
}

void ConfigOptions::add_general_flags() {
  add("-c,--config_file", "FILE", "A config in YAML or JSON; flags override it.",
      [this](Text file) { file_ = file; });
  add_switch("--no-strict", "Only warn of unknown keys, and let an invalid run exit with 0.",
             [this](bool is_lenient) { sources_.refuse_unknown_keys = !is_lenient; });
  add_switch("--strict", "The default, which undoes --no-strict.", sources_.refuse_unknown_keys);
  add("--log-level", "DEBUG|INFO|WARNING|ERROR", "The least that is logged. Default: INFO.", set_log_level);
  const auto note = [this](const flags::Given& given) {
    sources_.flags.push_back({given.name, given.values.front()});
  };
  for (const config::Shortcut& shortcut : config::shortcuts())
    add({{{std::string{shortcut.name}}, "VALUE"}, note});
  for (const config::KeyFlag& key : config::key_flags(config::schema())) add({{{key.name}, "VALUE"}, note});
}

void ConfigOptions::show_help(std::size_t own_flags) const {
  flags::Usage all = usage();
  const bool is_default = name_ == "run";
  std::string text = fmt::format("usage: inferometer {} [-c FILE] [FLAG...]\n\n{}\n\n",
                                 is_default ? "[COMMAND]" : name_, all.description);
  if (is_default) {
    text += "Commands:\n";
    for (const Command& command : all_commands())
      text += fmt::format("  {:<15}{}\n", command.name, command.summary);
    text +=
        "\nA short streaming run: inferometer --url http://localhost:8000\ninferometer --version prints the "
        "version.\n\n";
  }
  text += "Everyday flags:\n" + config::everyday_help(config::schema()) + flags::help_entries(all.flags);
  // On a screen, the hundreds of keys would push all of the above out of sight.
  text += console::is_terminal()
              ? fmt::format(
                    "\nEvery key of a config file is a flag too. To list them: inferometer {}--help | less\n",
                    is_default ? "" : name_ + ' ')
              : "\nEvery key of a config file, as a flag. Lists, maps and blocks take JSON:\n" +
                    config::keys_help(config::schema());
  for (const auto& [flag, help] : config::everyday_flags(config::schema()))
    all.config_flags.push_back({{flag.substr(0, flag.find(' '))}, flag.substr(flag.rfind(' ') + 1), help});
  all.config_flags.insert(all.config_flags.end(), all.flags.begin() + static_cast<std::ptrdiff_t>(own_flags),
                          all.flags.end());
  all.flags.resize(own_flags);
  flags::show_help(std::move(all), text);
}

bool ConfigOptions::read(const Arguments& arguments) {
  const std::size_t own_flags = usage().flags.size();
  add_general_flags();
  if (!flags::asks_for_help(arguments)) return parse(arguments);
  show_help(own_flags);
  return false;
}

run::SharedConfig ConfigOptions::load() {
  sources_.api_key = first_variable({config::api_key_variable});
  sources_.now = std::chrono::system_clock::now();
  sources_.check_document = [](const config::Node& document) {
    for (const compat::Tool& tool : compat::tools()) tool.refuse_config(document);
  };
  if (file_) sources_.documents.push_back({*file_, read_file(*file_, config::max_config_bytes)});
  config::Config loaded = load_and_log(sources_);
  const bool has_seed = loaded.settings["load.base_seed"].is_set();
  const auto with_seed = [sources = sources_, has_seed](Seed seed) {
    config::Sources seeded = sources;
    if (!has_seed) seeded.flags.push_back({"--load.base_seed", std::to_string(seed)});
    config::Findings told_before;
    return plan_of(config::load(seeded, told_before), seeded.refuse_unknown_keys);
  };
  return {plan_of(std::move(loaded), sources_.refuse_unknown_keys), has_seed, with_seed};
}

}  // namespace inferometer::cli
