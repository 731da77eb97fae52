#include "cli/config_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/caller.hpp"
#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "compat/tools.hpp"
#include "config/reference.hpp"
#include "config/yaml_reader.hpp"
#include "shards/rank.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::cli {
namespace {

constexpr std::string_view run_synopsis = R"(usage: inferometer [COMMAND] [FLAG...]

Measures the latency and throughput of an LLM inference server, and says
whether the results can be trusted.

Examples:
  inferometer demo
  inferometer --url http://localhost:8000 --chat --rate 10 --duration 1m
  inferometer search --url http://localhost:8000 --slo 'ttft.p99 < 500ms'
)";

constexpr std::string_view where_more_is = R"(
More:
  inferometer --help-all  Every flag, and every key of a config file
  inferometer help TOPIC  commands, settings, metrics, verdicts, servers, ...
  inferometer --version
)";

// Of a command's flags, those that only --help-all has.
constexpr auto rare_flags = name_list("--analyze", "--unified_analysis_dir", "--shard", "--no-strict",
                                      "--strict", "--log-level", "--split-by", "--scrape", "--dcgm");

std::vector<flags::FlagUsage> in_brief(std::vector<flags::FlagUsage> all) {
  std::erase_if(all, [](const flags::FlagUsage& flag) {
    return std::ranges::count(rare_flags, flag.names.back()) > 0;
  });
  for (flags::FlagUsage& flag : all) flag.help = flags::first_sentence(flag.help);
  return all;
}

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

}  // namespace

ConfigOptions::ConfigOptions(const std::string& command, const std::string& description,
                             const std::string& base_yaml)
    : Options{command, description, {.prefixes = true}}, name_{command} {
  if (!base_yaml.empty()) sources_.documents.push_back({"the settings of " + command, base_yaml});
}

void ConfigOptions::add_shard(std::optional<Shard>& shard) {
  add("--shard", "K/N",
      "Be shard K, from 0, of N processes that share the load. `auto` asks MPI, Slurm or Kubernetes.",
      [&shard](Text value) {
        shard = shards::parse_shard(value, [](const char* name) { return first_variable({name}); });
      });
}

void ConfigOptions::add_short_form(Text name, Text placeholder, Text key, Text help) {
  add(name, placeholder, fmt::format("{} Sets `{}`.", help, key),
      [this, key](Text value) { imply("--" + key, value); });
}

void ConfigOptions::add_fleet_flags() {
  add_short_form("--profile", "NAME|FILE", "predict.profile",
                 "Predict with this batching model for each replica.");
  add_short_form("--replicas", "N", "predict.replicas", "How many replicas to predict (default: 1).");
  add_routing_flags();
  add_short_form("--hourly-price", "PRICE", "predict.hourly_price", "What one of them costs an hour.");
}

void ConfigOptions::add_routing_flags() {
  add_short_form("--router", "NAME", "predict.router",
                 "round_robin (default), least_loaded or prefix_aware.");
  add_short_form("--prefill-replicas", "N", "predict.prefill_replicas", "Add N that only read prompts.");
}

void ConfigOptions::add_general_flags() {
  add("-c,--config_file", "FILE", "A config in YAML or JSON; flags override it.",
      [this](Text file) { file_ = file; });
  const std::vector<config::KeyFlag> keys = config::key_flags(config::schema());
  for (const config::Shortcut& shortcut : config::shortcuts()) add_everyday_flag(shortcut, keys);
  add_switch("--no-strict", "Only warn of unknown keys, and let an invalid run exit with 0.",
             [this](bool is_lenient) { sources_.refuse_unknown_keys = !is_lenient; });
  add_switch("--strict", "The default, which undoes --no-strict.", sources_.refuse_unknown_keys);
  add("--log-level", "DEBUG|INFO|WARNING|ERROR", "The least that is logged. Default: INFO.", set_log_level);
  const auto note = [this](const flags::Given& given) {
    sources_.flags.push_back({given.name, given.values.front()});
  };
  for (const config::KeyFlag& key : keys) {
    if (key.name != key.setting->flag) add({{{key.name}, "VALUE"}, note});
  }
}

void ConfigOptions::add_everyday_flag(const config::Shortcut& shortcut,
                                      std::span<const config::KeyFlag> keys) {
  const std::string name{shortcut.name};
  std::string help{shortcut.help};
  if (const auto key = std::ranges::find(keys, name, &config::KeyFlag::name); key != keys.end())
    help += fmt::format(" Sets `{}`.", key->path);
  if (shortcut.placeholder.empty()) {
    add_switch(name, help,
               [this, name](bool is_on) { sources_.flags.push_back({name, is_on ? "true" : "false"}); });
    return;
  }
  const auto note = [this, name](const flags::Given& given) {
    if (given.values.empty()) sources_.flags.push_back({name, ""});
    for (const std::string& value : given.values) sources_.flags.push_back({name, value});
  };
  add({{{name}, std::string{shortcut.placeholder}, help}, note, shortcut.placeholder.starts_with('[')});
}

void ConfigOptions::show_help(std::size_t own_flags, bool in_full) const {
  flags::Usage all = usage();
  all.config_flags.assign(all.flags.begin() + static_cast<std::ptrdiff_t>(own_flags), all.flags.end());
  all.flags.resize(own_flags);
  const auto entries = [&](const std::vector<flags::FlagUsage>& some) {
    return flags::help_entries(in_full ? some : in_brief(some));
  };
  std::string text;
  if (name_ == "run") {
    text = fmt::format("{}\nEveryday flags:\n{}{}\n{}", run_synopsis, entries(all.config_flags),
                       entries(all.flags), commands_help(in_full));
  } else {
    text = fmt::format("usage: inferometer {} [FLAG...]\n\n{}\n{}{}Everyday flags:\n{}", name_,
                       config::wrapped_help(all.description), flags::help_entries(all.flags),
                       all.flags.empty() ? "" : "\n", entries(all.config_flags));
  }
  text += in_full ? "\nEvery key of a config file, as a flag. Lists, maps and blocks take JSON:\n" +
                        config::keys_help(config::schema())
                  : std::string{where_more_is};
  flags::show_help(std::move(all), text);
}

bool ConfigOptions::read(const Arguments& arguments) {
  const std::size_t own_flags = usage().flags.size();
  add_general_flags();
  if (!flags::asks_for_help(arguments)) return parse(arguments);
  show_help(own_flags, std::ranges::count(arguments, "--help-all") > 0);
  return false;
}

bool ConfigOptions::sets(std::string_view prefix) const {
  return std::ranges::any_of(sources_.flags,
                             [&](const config::Flag& flag) { return flag.name.starts_with(prefix); });
}

void ConfigOptions::default_duration(Text time) {
  constexpr auto lengths = name_list("--duration", "--requests", "--trace", "--load.stages", "--load.trace",
                                     "--load.sweep", "--data.trace", "--replay");
  const bool has_load = file_ || std::ranges::count(sources_.flags, "--load", &config::Flag::name) > 0;
  if (!has_load && std::ranges::none_of(lengths, [&](std::string_view flag) { return sets(flag); }))
    imply("--duration", time);
}

Plan ConfigOptions::load_predicted() {
  const auto refuse = [&] {
    throw UsageError{name_ + " needs a profile",
                     "give --profile FILE, or one of " + config::list_words(sim::shipped_profiles())};
  };
  if (!file_ && std::ranges::count(sources_.flags, "--predict.profile", &config::Flag::name) == 0) refuse();
  Plan plan = load().plan;
  if (!plan.fleet) refuse();
  return plan;
}

const config::Sources& ConfigOptions::sources() {
  if (std::exchange(is_read_, true)) return sources_;
  sources_.api_key = first_variable({config::api_key_variable});
  sources_.now = std::chrono::system_clock::now();
  sources_.check_document = [](const config::Node& document) {
    for (const compat::Tool& tool : compat::tools()) {
      if (tool.refuse_config) tool.refuse_config(document);
    }
  };
  if (file_) sources_.documents.push_back({*file_, read_file(*file_, config::max_config_bytes)});
  return sources_;
}

run::SharedConfig ConfigOptions::load() {
  config::Config loaded = load_and_log(sources());
  if (caller::is_listening() && !loaded.plan.storage.folder)
    throw Error{"storage: is null, so there would be no result to read",
                "leave it out, or give `out` a folder"};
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
