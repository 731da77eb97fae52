#include "study/grid/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/caller.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "config/secrets.hpp"
#include "config/writer.hpp"
#include "run/accuracy_phases.hpp"
#include "study/grid/server_command.hpp"
#include "study/grid/server_secrets.hpp"

namespace inferometer::study {
namespace {

namespace fs = std::filesystem;
using config::Node;
using config::Varied;

constexpr std::size_t most_points = 2000;
constexpr std::size_t most_runs = 10'000;

[[noreturn]] void refuse_key(const Varied& varied, std::string_view problem, std::string hint = {}) {
  Diagnostic diagnostic = varied.origin.diagnostic(
      fmt::format("\"{}\" {}", config::shown_key(varied.key), problem), std::move(hint));
  if (varied.origin.is_flag) throw UsageError{diagnostic};
  throw Error{diagnostic};
}

bool is_in_a_command(const std::string& key, const config::Study& study) {
  const auto is_used = [&](const config::StudyCase& one) { return mentions(one.command, key); };
  return mentions(study.command, key) || std::ranges::any_of(study.cases, is_used);
}

// A flag of a predicted fleet, such as `replicas`, gives way to a variable of the server's command.
std::optional<config::VariedKey> setting_of(const std::string& key, const config::Study& study) {
  if (auto found = config::find_varied_key(key); found || is_in_a_command(key, study)) return found;
  std::string name = key.substr(key.starts_with("--") ? 2 : 0);
  std::ranges::replace(name, '-', '_');
  return config::find_varied_key("predict." + name);
}

std::string meaning_of(const Varied& varied, const config::Study& study) {
  const auto key = setting_of(varied.key, study);
  if (!key) return varied.key;
  return key->path.empty() ? key->flag : key->path;
}

void check_key(const Varied& varied, const config::Study& study) {
  const std::string meaning = meaning_of(varied, study);
  if (varied.key == report::case_key || meaning.starts_with("storage") || meaning.starts_with("study"))
    refuse_key(varied, "cannot vary, as it is the study's own");
  if (!setting_of(varied.key, study) && !is_in_a_command(varied.key, study)) {
    const auto near = config::nearest_varied_key(varied.key);
    refuse_key(varied, "is not a flag, a key or a {variable} of the server's command",
               near ? fmt::format("did you mean \"{}\"?", *near) : "--help-all lists the flags and keys");
  }
}

void check_study(const config::Study& study) {
  std::set<std::string> meanings;
  std::size_t points = std::max<std::size_t>(study.cases.size(), 1);
  for (const Varied& varied : study.grid) {
    check_key(varied, study);
    if (!meanings.insert(meaning_of(varied, study)).second) refuse_key(varied, "is varied twice");
    if (varied.values.empty() || std::ranges::count(varied.values, "") > 0)
      refuse_key(varied, "lacks a value");
    if (std::set(varied.values.begin(), varied.values.end()).size() < varied.values.size())
      refuse_key(varied, "has a value twice", "--repeat N runs each point several times");
    points = std::min(points * varied.values.size(), most_runs + 1);
  }
  for (const config::StudyCase& one : study.cases) {
    for (const Varied& setting : one.settings) {
      check_key(setting, study);
      if (meanings.contains(meaning_of(setting, study)))
        refuse_key(setting, "is both varied and set by a case");
    }
  }
  if (points > most_points || points * study.repeat > most_runs) {
    throw UsageError{fmt::format("a study has at most {} points and {} runs", with_commas(most_points),
                                 with_commas(most_runs)),
                     "vary less, or split it into several"};
  }
}

// With the values as they were given, secrets and all. The last key changes fastest.
std::vector<report::StudyPoint> list_points(const config::Study& study) {
  std::vector<report::StudyPoint> points;
  for (const config::StudyCase& one : study.cases) {
    report::StudyPoint& point = points.emplace_back();
    point.values = {{std::string{report::case_key}, one.name}};
    for (const Varied& setting : one.settings)
      point.settings.push_back({setting.key, setting.values.front()});
  }
  if (points.empty()) points.emplace_back();
  for (const Varied& varied : study.grid) {
    std::vector<report::StudyPoint> more;
    for (const report::StudyPoint& point : points) {
      for (const std::string& value : varied.values)
        more.emplace_back(point).values.push_back({varied.key, value});
    }
    points = std::move(more);
  }
  return points;
}

Recipe recipe_of(const report::StudyPoint& point, const config::Study& study) {
  std::vector<RunLabel> all = point.settings;
  all.insert(all.end(), point.values.begin(), point.values.end());
  Recipe recipe;
  for (const auto& [key, value] : all) {
    if (const auto found = setting_of(key, study)) recipe.settings.emplace_back(*found, value);
  }
  const auto own = study.cases.empty()
                       ? study.cases.end()
                       : std::ranges::find(study.cases, point.values.front().value, &config::StudyCase::name);
  recipe.command =
      with_values(own == study.cases.end() || own->command.empty() ? study.command : own->command, all);
  return recipe;
}

config::Sources sources_of(config::Sources sources, const Recipe& recipe) {
  for (const auto& [key, value] : recipe.settings) {
    // The flag's other spelling would conflict with it.
    std::erase_if(sources.flags, [&own = key](const config::Flag& flag) {
      return !own.path.empty() && flag.name != own.flag &&
             config::find_varied_key(flag.name).value_or(config::VariedKey{}).path == own.path;
    });
    key.set(sources, value);
  }
  return sources;
}

// A variable of the command, or a setting, that is named like a credential or holds one.
std::vector<std::string> secrets_of_label(const RunLabel& label) {
  return secrets_of_command(std::vector{label.key + '=' + label.value});
}

// Values that differ only in a secret get a number, to stay apart.
void hide_secrets(std::vector<report::StudyPoint>& points, std::span<const std::string> secrets) {
  std::map<std::string, std::vector<std::string>> hidden;
  const auto hide = [&](RunLabel& label) {
    const auto key = config::find_varied_key(label.key);
    if (label.key == report::case_key || (key && !key->may_hold_secrets)) return;
    std::string shown =
        std::ranges::count(secrets_of_label(label), label.value) > 0 ? "[redacted]" : label.value;
    if (shown == label.value) redact(shown, secrets);
    if (shown == label.value) return;
    std::vector<std::string>& alike = hidden[label.key + '=' + shown];
    const auto place = std::ranges::find(alike, label.value) - alike.begin();
    if (place == std::ssize(alike)) alike.push_back(label.value);
    label.value = place == 0 ? shown : fmt::format("{} #{}", shown, place + 1);
  };
  for (report::StudyPoint& point : points) {
    std::ranges::for_each(point.values, hide);
    std::ranges::for_each(point.settings, hide);
  }
}

// The size and the start of each file that a setting names.
void describe_files(const Node& node, std::map<std::string, std::string>& known, std::string& text) {
  for (const Node& child : node.children) describe_files(child, known, text);
  std::error_code ignored;
  const bool names_file = node.key.find("path") != npos || node.key.find("file") != npos;
  if (!names_file || node.kind != Node::Kind::text || !fs::is_regular_file(node.text, ignored)) return;
  const auto [entry, is_new] = known.try_emplace(node.text);
  if (is_new) {
    std::string start(std::size_t{1} << 20U, '\0');
    start.resize(InputFile{node.text}.read(start.data(), start.size()));
    entry->second = fmt::format("{} {}", fs::file_size(node.text, ignored), Rng{0}.fork(start).next());
  }
  text += entry->second;
}

// Credentials stay out of it: they may be renewed between two attempts.
std::string fingerprint_of(config::Config loaded, const Recipe& recipe, const config::Study& study,
                           std::map<std::string, std::string>& files) {
  Node& settings = loaded.settings;
  settings.erase("storage");
  settings.at("server").erase("wait");
  if (!recipe.has_seed) settings.at("load").erase("base_seed");
  std::string text = config::to_json(settings);
  for (const char* section : {"data", "load", "predict", "server.sim"})
    describe_files(settings[section], files, text);
  for (const Header& header : loaded.plan.api.headers) {
    if (!config::is_credential_header(header.name)) text += header.value;
  }
  text += fmt::format("{}", fmt::join(without_credentials(recipe.command), "\n"));
  if (study.searches)
    text +=
        fmt::format("{} {} {}", study.min.value_or(0), study.max.value_or(0), study.resolution.value_or(0));
  return fmt::format("{:016x}", Rng{0}.fork(text).next());
}

std::optional<Duration> planned_length(const LoadPlan& load) {
  if (load.sweep) return std::nullopt;
  Duration length = load.warmup ? load.warmup->duration.value_or(0s) : 0s;
  for (const StagePlan& stage : load.stages) {
    if (!stage.duration) return std::nullopt;
    length += *stage.duration + (&stage == load.stages.data() ? 0s : load.interval);
  }
  return length;
}

void check_point(const Plan& plan, const Recipe& recipe, const std::optional<SearchSettings>& search) {
  if (!plan.storage.folder) throw Error{"storage is null, but a study keeps its runs", "give --out DIR"};
  if (!run::measures_performance(plan))
    throw Error{"a study compares speeds, but this config only scores accuracy", "give it a load"};
  if (!recipe.command.empty() && (plan.server.type == ServerType::sim || plan.fleet))
    throw Error{"the server's command would not be measured, as the run is simulated", "give its --url"};
  if (search) plan_of_search(plan, *search);
}

void add_secrets(std::set<std::string>& secrets, const Plan& plan, const Recipe& recipe,
                 const report::StudyPoint& point) {
  secrets.insert(plan.secrets.begin(), plan.secrets.end());
  for (std::string& secret : secrets_of_command(recipe.command)) secrets.insert(std::move(secret));
  for (const auto& labels : {point.values, point.settings}) {
    for (const RunLabel& label : labels) {
      if (config::find_varied_key(label.key)) continue;
      for (std::string& secret : secrets_of_label(label)) secrets.insert(std::move(secret));
    }
  }
}

// Its secrets are not known, so what may hold one is left out.
[[noreturn]] void refuse_point(const Error& error, report::StudyPoint point) {
  for (RunLabel& label : point.values) {
    const auto key = config::find_varied_key(label.key);
    if (label.key != report::case_key && (!key || key->may_hold_secrets)) label.value = "...";
  }
  std::vector<Diagnostic> diagnostics = error.diagnostics();
  if (!point.values.empty())
    diagnostics.front().problem +=
        fmt::format(" (at {})", excerpt(report::describe_values(point.values), 200));
  if (dynamic_cast<const UsageError*>(&error) != nullptr) throw UsageError{diagnostics};
  throw Error{diagnostics};
}

}  // namespace

Plan Design::plan_of(std::size_t point, std::size_t repeat) const {
  const report::StudyPoint& own = index.points[point];
  config::Sources all = sources_of(sources, recipes[point]);
  std::erase_if(all.flags,
                [](const config::Flag& flag) { return flag.name == "--storage.local_storage.path"; });
  all.flags.push_back({"--out", folder / own.run_folder(repeat)});
  // Within a round, every point gets the same requests.
  if (!recipes[point].has_seed) all.flags.push_back({"--seed", std::to_string(index.seed + repeat)});
  config::Findings told_before;
  Plan plan = config::plan_of(config::load(all, told_before), all.refuse_unknown_keys);
  for (const RunLabel& label : own.values) {
    std::erase_if(plan.report.run_labels, [&](const RunLabel& other) { return other.key == label.key; });
    plan.report.run_labels.push_back(label);
  }
  for (BucketPlan& bucket : plan.buckets) bucket.folder += own.run_folder(repeat).string() + '/';
  return plan;
}

Design design_study(config::Sources sources, const config::Study& study) {
  check_study(study);
  sources.is_of_study = true;
  Design design{.sources = std::move(sources), .index = {.points = list_points(study)}};
  if (study.searches) design.search = {study.min, study.max, study.resolution};
  std::set<std::string> told;
  std::set<std::string> secrets;
  std::map<std::string, std::string> files;
  for (report::StudyPoint& point : design.index.points) try {
      Recipe& recipe = design.recipes.emplace_back(recipe_of(point, study));
      config::Findings findings;
      const config::Config loaded = config::load(sources_of(design.sources, recipe), findings);
      for (const Diagnostic& warning : findings.warnings) {
        if (told.insert(warning.problem).second) log::warning(warning);
      }
      const Plan& plan = loaded.plan;
      check_point(plan, recipe, design.search);
      recipe.has_seed = loaded.settings["load.base_seed"].is_set();
      if (!design.search && !plan.fleet) recipe.length = planned_length(plan.load);
      point.fingerprint = fingerprint_of(loaded, recipe, study, files);
      point.runs.resize(study.repeat);
      add_secrets(secrets, plan, recipe, point);
      // The same command must find its folder again, but a notebook's cell is run again to measure again.
      const bool is_named = loaded.settings["storage.local_storage.path"].written || caller::is_listening();
      design.folder = is_named ? *plan.storage.folder : "study";
      design.must_be_new = is_named && plan.storage.timestamped;
      design.index.title =
          design.recipes.size() == 1 || design.index.title == plan.report.title ? plan.report.title : "";
      design.index.seed = plan.seed;
    } catch (const Error& error) {
      refuse_point(error, point);
    }
  design.secrets.assign(secrets.begin(), secrets.end());
  // The longest first, as one may hold another.
  std::ranges::stable_sort(design.secrets, std::greater{}, &std::string::size);
  log::hide(design.secrets);
  hide_secrets(design.index.points, design.secrets);
  return design;
}

std::vector<std::size_t> order_of_round(const std::vector<Recipe>& recipes, std::size_t round) {
  std::map<std::vector<std::string>, std::size_t> first_with;
  std::vector<std::size_t> order;
  for (const Recipe& recipe : recipes) {
    first_with.try_emplace(recipe.command, order.size());
    order.push_back(order.size());
  }
  std::ranges::stable_sort(order, {},
                           [&](std::size_t point) { return first_with.at(recipes[point].command); });
  if (round % 2 == 1) std::ranges::reverse(order);
  return order;
}

std::string folder_name(std::size_t number, std::span<const RunLabel> values) {
  std::string name = fmt::format("{:03}", number);
  for (const auto& [key, value] : values) {
    name += &key == &values.front().key ? '-' : '_';
    for (const char c : key == report::case_key ? value : fmt::format("{}={}", key, value)) {
      const bool is_plain =
          std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '=' || c == '_';
      if (is_plain || name.back() != '-') name += is_plain ? c : '-';
    }
  }
  return name.substr(0, 100);
}

}  // namespace inferometer::study
