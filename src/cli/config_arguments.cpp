#include "cli/config_arguments.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/help/usage.hpp"
#include "config/config.hpp"
#include "config/reference.hpp"
#include "config/shortcuts.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::cli {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> short_flags{
    {{"-c", "--config_file"}, {"-h", "--help"}, {"-a", "--analyze"}, {"-u", "--unified_analysis_dir"}}};

struct Invocation {
  std::optional<std::string> file;
  std::vector<config::Flag> settings;
  std::optional<bool> strict;
};

void set_log_level(const std::string& name) {
  constexpr auto names = name_list("debug", "info", "warning", "error", "critical");
  const auto* level = std::ranges::find(names, lower_case(name));
  if (level == names.end()) throw Error{"must be DEBUG, INFO, WARNING, ERROR or CRITICAL"};
  log::set_level(std::min(static_cast<log::Level>(level - names.begin()), log::Level::error));
}

// A flag without a placeholder takes no value, and one whose placeholder ends in "..." takes any number.
std::vector<CommandFlag> general_flags(Invocation& invocation, const CommandExtras& extras) {
  std::vector<CommandFlag> flags = extras.flags;
  flags.push_back({"--config_file", "FILE", "A config in YAML or JSON; flags override it. Also -c.",
                   [&](const std::string& file) { invocation.file = file; }});
  flags.push_back({"--no-strict", "", "Only warn of unknown keys, and let an invalid run exit with 0.",
                   [&](const std::string& /*value*/) { invocation.strict = false; }});
  flags.push_back({"--strict", "", "The default, which undoes --no-strict.",
                   [&](const std::string& /*value*/) { invocation.strict = true; }});
  flags.push_back(
      {"--log-level", "DEBUG|INFO|WARNING|ERROR", "The least that is logged. Default: INFO.", set_log_level});
  return flags;
}

std::vector<std::string> flag_names(const std::vector<CommandFlag>& general) {
  std::vector<std::string> names;
  names.reserve(general.size());
  for (const CommandFlag& flag : general) names.push_back(flag.name);
  for (const config::Shortcut& shortcut : config::shortcuts()) names.emplace_back(shortcut.name);
  for (const config::KeyFlag& flag : config::key_flags(config::schema())) names.push_back(flag.name);
  return names;
}

// As in inference-perf, the start of a flag will do if only one flag starts that way.
std::string full_name(std::string_view given, const std::vector<std::string>& names) {
  for (const auto& [letter, name] : short_flags) {
    if (given == letter && std::ranges::count(names, name) > 0) return std::string{name};
  }
  if (std::ranges::count(names, given) > 0) return std::string{given};
  config::Words longer;
  for (const std::string& name : names) {
    if (given.size() > 2 && name.starts_with(given)) longer.emplace_back(name);
  }
  if (longer.size() == 1) return std::string{longer.front()};
  longer.resize(std::min<std::size_t>(longer.size(), 4));
  if (const auto near = near_miss(given, config::Words{names.begin(), names.end()}); near && longer.empty())
    longer = {*near};
  throw UsageError{fmt::format("unknown flag {}", config::shown_key(given)),
                   longer.empty() ? "--help lists the flags"
                                  : fmt::format("did you mean {}?", config::list_words(longer))};
}

void give(const CommandFlag& flag, const std::string& value) {
  try {
    flag.set(value);
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    throw UsageError{flag.name + ": " + cause.problem, cause.hint};
  }
}

// A flag such as `--slo EXPR...`, at `at`, takes the words up to the next flag. Returns the place of the
// last.
std::size_t give_each(const CommandFlag& flag, const Arguments& arguments, std::size_t at) {
  const std::size_t equals = arguments[at].find('=');
  if (equals != std::string::npos) give(flag, arguments[at].substr(equals + 1));
  while (at + 1 < arguments.size() && !arguments[at + 1].starts_with('-')) give(flag, arguments[++at]);
  return at;
}

void parse(const Arguments& arguments, const std::vector<CommandFlag>& general, Invocation& invocation) {
  const std::vector<std::string> names = flag_names(general);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    // The word is not shown, as it may be the second half of a secret.
    if (!argument.starts_with('-')) {
      throw UsageError{fmt::format("argument {} belongs to no flag", i + 1),
                       "a config file goes after -c, and a value with spaces goes in quotes"};
    }
    const std::size_t equals = argument.find('=');
    const std::string name = full_name(std::string_view{argument}.substr(0, equals), names);

    const auto own = std::ranges::find(general, name, &CommandFlag::name);
    if (own != general.end() && own->placeholder.ends_with("...")) {
      i = give_each(*own, arguments, i);
      continue;
    }
    const bool takes_value = own == general.end() || !own->placeholder.empty();
    std::string value;
    if (equals != std::string::npos) {
      if (!takes_value) throw UsageError{name + " takes no value"};
      value = argument.substr(equals + 1);
    } else if (takes_value) {
      ++i;
      if (i == arguments.size() || arguments[i].starts_with("--")) throw UsageError{name + " needs a value"};
      value = arguments[i];
    }
    if (own == general.end()) {
      invocation.settings.push_back({name, value});
    } else {
      give(*own, value);
    }
  }
}

std::string help(const std::string& command, const CommandExtras& extras,
                 const std::vector<CommandFlag>& general) {
  const bool is_default = command == "run";
  std::string text =
      fmt::format("usage: inferometer {} [-c FILE] [FLAG...]\n\n", is_default ? "[COMMAND]" : command);
  if (!extras.description.empty()) text += extras.description + "\n\n";
  if (is_default)
    text += "Commands:\n" + describe_commands() +
            "\nA short streaming run: inferometer --url http://localhost:8000\n"
            "inferometer --version prints the version.\n\n";
  text += "Everyday flags:\n" + config::everyday_help(config::schema());
  for (const CommandFlag& flag : general)
    text += config::help_entry(flag.name + ' ' + flag.placeholder, flag.help);
  // On a screen, the hundreds of keys would push all of the above out of sight.
  if (::isatty(STDOUT_FILENO) == 1) {
    return text +
           fmt::format(
               "\nEvery key of a config file is a flag too. To list them: inferometer {}--help | less\n",
               is_default ? "" : command + ' ');
  }
  return text + "\nEvery key of a config file, as a flag. Lists, maps and blocks take JSON:\n" +
         config::keys_help(config::schema());
}

Usage usage_from(const CommandExtras& extras, const std::vector<CommandFlag>& general) {
  Usage usage{.description = extras.description};
  for (const auto& [flag, help] : config::everyday_flags(config::schema())) {
    const std::vector<std::string> words = split_at(' ', flag);
    usage.config_flags.push_back({{words.front()}, words.back(), help});
  }
  for (const CommandFlag& flag : general) {
    FlagUsage entry{{flag.name}, flag.placeholder, flag.help};
    for (const auto& [letter, name] : short_flags) {
      if (name == flag.name) entry.names.emplace(entry.names.begin(), letter);
    }
    const bool is_own = std::ranges::count(extras.flags, flag.name, &CommandFlag::name) > 0;
    (is_own ? usage.flags : usage.config_flags).push_back(std::move(entry));
  }
  return usage;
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

RunConfig run_config(config::Config loaded, const config::Sources& sources, bool strict) {
  RunConfig result;
  result.plan = std::move(loaded.plan);
  result.strict = strict;
  result.has_seed = loaded.settings["load.base_seed"].is_set();
  result.saved_yaml = [settings = std::move(loaded.settings)](const Plan& resolved) {
    return config::saved_yaml(settings, resolved);
  };
  result.with_seed = [sources, strict, has_seed = result.has_seed](Seed seed) {
    config::Sources seeded = sources;
    if (!has_seed) seeded.flags.push_back({"--load.base_seed", std::to_string(seed)});
    config::Findings told_before;
    return run_config(config::load(seeded, told_before), seeded, strict);
  };
  return result;
}

}  // namespace

std::optional<RunConfig> load_run_config(const std::string& command, const Arguments& arguments,
                                         const CommandExtras& extras) {
  Invocation invocation;
  const std::vector<CommandFlag> general = general_flags(invocation, extras);
  if (std::ranges::any_of(arguments,
                          [](const std::string& word) { return word == "-h" || word == "--help"; })) {
    show_help(usage_from(extras, general), help(command, extras, general));
    return std::nullopt;
  }
  parse(arguments, general, invocation);
  if (extras.needs_config && !extras.needs_config()) return std::nullopt;

  config::Sources sources{.api_key = first_variable({config::api_key_variable}),
                          .flags = std::move(invocation.settings),
                          .refuse_unknown_keys = invocation.strict.value_or(true),
                          .now = std::chrono::system_clock::now()};
  if (!extras.base_yaml.empty())
    sources.documents.push_back({"the settings of " + command, extras.base_yaml});
  if (invocation.file)
    sources.documents.push_back({*invocation.file, read_file(*invocation.file, config::max_config_bytes)});
  return run_config(load_and_log(sources), sources, invocation.strict.value_or(true));
}

}  // namespace inferometer::cli
