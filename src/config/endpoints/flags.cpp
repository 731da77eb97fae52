#include "config/endpoints/flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "config/endpoints/dataset_argument.hpp"
#include "config/source_text.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::config::endpoints {
namespace {

using Type = Setting::Type;

constexpr auto own_flags = name_list("--config", "--mode", "--accuracy-only");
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

std::vector<Key> all_keys() {
  std::vector<Key> keys;
  collect(schema(), "", keys);
  return keys;
}

std::string placeholder_of(const Setting& setting) {
  if (setting.type == Type::boolean) return "";
  if (setting.key == "datasets") return "PATH";
  std::string choices;
  for (const std::string_view word : setting.choices) choices.append(choices.empty() ? "" : "|").append(word);
  return choices.empty() ? "VALUE" : choices;
}

class FlagReader {
 public:
  FlagReader(std::span<const std::string> words, Findings& findings) : words_{words}, findings_{findings} {}

  Invocation read() && {
    while (next_ < words_.size()) {
      const std::string_view word = words_[next_++];
      // The word is not shown, as it may be the second half of a secret.
      if (!word.starts_with('-')) {
        throw Error{fmt::format("argument {} belongs to no flag", next_),
                    "a config file goes after -c, and a value with spaces goes in quotes"};
      }
      const std::size_t equals = word.find('=');
      given_ = word.substr(0, equals);
      attached_.reset();
      if (equals != std::string_view::npos) attached_ = word.substr(equals + 1);
      if (!read_own() && !read_key() && !read_negation() && !read_entry()) refuse_unknown();
    }
    return std::move(invocation_);
  }

 private:
  Origin origin() const { return {.source = given_, .is_flag = true}; }

  std::string value() {
    if (attached_) return *attached_;
    if (next_ == words_.size() || words_[next_].starts_with("--")) throw Error{given_ + " needs a value"};
    return words_[next_++];
  }

  const Key* find(const std::string& name) const {
    const auto key =
        std::ranges::find_if(keys_, [&](const Key& k) { return std::ranges::count(k.names, name) > 0; });
    return key == keys_.end() ? nullptr : &*key;
  }

  void set_mode(std::optional<Mode> mode) {
    if (!mode) throw Error{"--mode must be perf, acc or both"};
    if (!accuracy_only_) invocation_.mode = mode;
  }

  bool read_own() {
    const std::string name = dashed(given_);
    if (name == "-c" || name == "--config") {
      invocation_.file = value();
    } else if (name == "--mode") {
      set_mode(from_name<Mode>(lower_case(value())));
    } else if (name == "--accuracy-only" && !attached_) {
      set_mode(Mode::acc);
      accuracy_only_ = true;
    } else if (name == "-v" || name == "-vv") {
      invocation_.verbose = true;
    } else {
      return false;
    }
    return true;
  }

  bool read_key() {
    const Key* key = find(dashed(given_));
    if (!key) return false;
    const Type type = key->setting->type;
    const std::string text = type == Type::boolean ? attached_.value_or("true") : value();
    const bool is_json = (type == Type::list || type == Type::map) && looks_like_json(text);
    Node& target = invocation_.keys.reach(key->path, origin());
    if (is_json) {
      merge(target, read_yaml(text, origin(), findings_));
    } else if (type == Type::list) {
      target.kind = Node::Kind::list;
      target.children.push_back(text_node(text, origin()));
    } else if (type != Type::text && (text == "null" || text == "None")) {
      target.clear();
    } else {
      target.assign(text_node(text, origin()));
    }
    return true;
  }

  // Such as --no-warmup and --client.no-insecure.
  bool read_negation() {
    std::string name = dashed(given_);
    const std::size_t dot = name.rfind('.');
    const std::size_t start = dot != std::string::npos && !name.starts_with("--no-") ? dot + 1 : 2;
    if (name.size() < start || name.compare(start, 3, "no-") != 0 || attached_) return false;
    const Key* key = find(name.erase(start, 3));
    if (!key || key->setting->type != Type::boolean) return false;
    invocation_.keys.reach(key->path, origin()).assign(text_node("false", origin()));
    return true;
  }

  // One entry of a map, such as --model-params.chat-template-kwargs.enable_thinking.
  bool read_entry() {
    const auto key = std::ranges::find_if(keys_, [&](const Key& map) {
      return map.setting->type == Type::map && dashed(given_).starts_with(map.names.front() + '.');
    });
    if (key == keys_.end()) return false;
    put_typed(invocation_.keys, key->path + given_.substr(key->names.front().size()), value(), origin());
    return true;
  }

  [[noreturn]] void refuse_unknown() const {
    Words names{own_flags.begin(), own_flags.end()};
    for (const Key& key : keys_) names.insert(names.end(), key.names.begin(), key.names.end());
    const auto near = near_miss(dashed(given_), names);
    throw Error{"unknown flag " + shown_key(given_),
                near ? fmt::format("did you mean {}?", *near) : "--help lists the flags"};
  }

  const std::vector<Key> keys_ = all_keys();
  std::span<const std::string> words_;
  Findings& findings_;
  std::size_t next_ = 0;
  std::string given_;
  std::optional<std::string> attached_;  // After "=".
  bool accuracy_only_ = false;
  Invocation invocation_;
};

}  // namespace

Invocation read_flags(std::span<const std::string> words, Findings& findings) {
  return FlagReader{words, findings}.read();
}

std::vector<FlagHelp> flags_help() {
  std::vector<FlagHelp> flags{{{"-c", "--config"}, "FILE", "A config, for from-config; flags override it."},
                              {{"--mode"}, "perf|acc|both", "The phases to run."},
                              {{"--accuracy-only"}, "", "The same as --mode acc."}};
  for (const Key& key : all_keys()) {
    const Setting& setting = *key.setting;
    FlagHelp flag{{key.names.front()}, placeholder_of(setting), std::string{setting.help}};
    if (!setting.flag.empty()) flag.names.emplace(flag.names.begin(), setting.flag);
    if (!setting.fallback.empty() && setting.type != Type::list)
      flag.help += fmt::format(" Default: {}.", setting.fallback);
    flags.push_back(std::move(flag));
  }
  return flags;
}

}  // namespace inferometer::config::endpoints
