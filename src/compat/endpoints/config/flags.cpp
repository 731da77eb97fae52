#include "compat/endpoints/config/flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "compat/endpoints/config/dataset_argument.hpp"
#include "config/source_text.hpp"
#include "config/yaml_reader.hpp"
#include "flags/options.hpp"

namespace inferometer::compat::endpoints {
namespace {

using Type = Setting::Type;

// The keys of these blocks are also flags by their own names.
constexpr auto flat_blocks = name_list("settings.load_pattern", "settings.warmup", "settings.profiling");
constexpr std::array<std::pair<std::string_view, std::string_view>, 2> second_aliases{
    {{"settings.client.num_workers", "--num-workers"}, {"enable_cpu_affinity", "--cpu-affinity"}}};

struct Key {
  std::string path;
  const Setting* setting;
  std::vector<std::string> names;  // The shortest dotted one first.
};

std::string dashed(std::string_view path) {
  std::string name{path};
  std::ranges::replace(name, '_', '-');
  return name;
}

void collect(const Setting& parent, const std::string& parent_path, std::vector<Key>& keys) {
  constexpr std::string_view prefix = "settings.";
  for (const Setting& setting : parent.children) {
    Key key{join_path(parent_path, setting.key), &setting};
    if (setting.type == Type::block) {
      collect(setting, key.path, keys);
      continue;
    }
    if (key.path.starts_with(prefix)) key.names.push_back("--" + dashed(key.path.substr(prefix.size())));
    key.names.push_back("--" + dashed(key.path));
    if (std::ranges::count(flat_blocks, parent_path) > 0 && setting.key != "type")
      key.names.push_back("--" + dashed(setting.key));
    if (!setting.flag.empty()) key.names.emplace_back(setting.flag);
    for (const auto& [path, alias] : second_aliases) {
      if (path == key.path) key.names.emplace_back(alias);
    }
    keys.push_back(std::move(key));
  }
}

std::string placeholder_of(const Setting& setting) {
  if (setting.type == Type::boolean) return "";
  if (setting.key == "datasets") return "PATH";
  std::string choices;
  for (const std::string_view word : setting.choices) choices.append(choices.empty() ? "" : "|").append(word);
  return choices.empty() ? "VALUE" : choices;
}

void set_key(Node& root, const Key& key, const flags::Given& given, Findings& findings) {
  const Type type = key.setting->type;
  const Origin origin{.source = given.name, .is_flag = true};
  const std::string& value = given.values.front();
  Node& target = root.reach(key.path, origin);
  if ((type == Type::list || type == Type::map) && looks_like_json(value)) {
    merge(target, read_yaml(value, origin, findings));
  } else if (type == Type::list) {
    target.kind = Node::Kind::list;
    target.children.push_back(text_node(value, origin));
  } else if (type != Type::text && (value == "null" || value == "None")) {
    target.clear();
  } else {
    target.assign(text_node(value, origin));
  }
}

void add_key(flags::Options& options, const Key& key, Node& root, Findings& findings) {
  const Setting& setting = *key.setting;
  const auto set = [&, key](const flags::Given& given) { set_key(root, key, given, findings); };
  flags::FlagUsage shown{{key.names.front()}, placeholder_of(setting), std::string{setting.help}};
  if (!setting.flag.empty()) shown.names.emplace(shown.names.begin(), setting.flag);
  if (!setting.fallback.empty() && setting.type != Type::list)
    shown.help += fmt::format(" Default: {}.", setting.fallback);
  options.add({shown, set});
  options.add({{key.names, shown.placeholder}, set});
  if (setting.type == Type::map) {
    // One entry, such as --model-params.chat-template-kwargs.enable_thinking.
    options.add({{{key.names.front() + '.'}, "VALUE"}, [&root, key](const flags::Given& given) {
                   put_typed(root, key.path + given.name.substr(key.names.front().size()),
                             given.values.front(), {.source = given.name, .is_flag = true});
                 }});
  }
  if (setting.type != Type::boolean) return;
  // Such as --client.no-insecure.
  for (std::string name : key.names) {
    name.insert(std::max<std::size_t>(name.rfind('.') + 1, 2), "no-");
    options.add_switch(name, "", [set, name](bool is_off) { set({name, {is_off ? "false" : "true"}}); });
  }
}

flags::Options options_for(Invocation& invocation, Findings& findings) {
  flags::Options options{"benchmark", "", {.underscores = true}};
  options.add("-c,--config", "FILE", "A config, for from-config; flags override it.",
              [&](const std::string& file) { invocation.file = file; });
  options.add("--mode", "perf|acc|both", "The phases to run.", [&](const std::string& name) {
    invocation.mode = from_name<Mode>(lower_case(name));
    if (!invocation.mode) throw Error{"must be perf, acc or both"};
  });
  options.add_switch("--accuracy-only", "The same as --mode acc.", invocation.accuracy_only);
  options.add_switch("--no-accuracy-only", "", [&](bool is_off) { invocation.accuracy_only = !is_off; });
  options.add_switch("-v,-vv", "", invocation.verbose);
  std::vector<Key> keys;
  collect(schema(), "", keys);
  for (const Key& key : keys) add_key(options, key, invocation.keys, findings);
  return options;
}

}  // namespace

Invocation read_flags(const flags::Arguments& words, Findings& findings) {
  Invocation invocation;
  if (options_for(invocation, findings).parse(words) && invocation.accuracy_only) invocation.mode = Mode::acc;
  return invocation;
}

flags::Usage flags_usage() {
  Invocation unused;
  Findings none;
  return options_for(unused, none).usage();
}

}  // namespace inferometer::compat::endpoints
