#include "config/flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/number.hpp"
#include "base/word_list.hpp"
#include "config/check.hpp"
#include "config/scalar.hpp"
#include "config/source_text.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::config {
namespace {

using Type = Setting::Type;

void collect(const Setting& setting, const std::string& written, const std::string& path,
             std::vector<KeyFlag>& flags) {
  for (const Setting& child : setting.children) {
    if (setting.type == Type::either) collect(child, written, path, flags);
    if (setting.type != Type::block) continue;
    const std::string child_path = join_path(path, child.key);
    if (!child.flag.empty()) {
      // --tokenizer is the everyday flag, and not the section of that name.
      std::erase_if(flags, [&](const KeyFlag& flag) { return flag.name == child.flag; });
      flags.push_back({std::string{child.flag}, child_path, &child});
    }
    for (const std::string_view key : {child.key, child.other_key}) {
      if (key.empty()) continue;
      flags.push_back({"--" + join_path(written, key), child_path, &child});
      collect(child, join_path(written, key), child_path, flags);
    }
  }
}

Node read_value(const Flag& flag, const Setting& setting, Findings& findings) {
  const Origin origin{.source = flag.name, .is_flag = true};
  const bool is_null = flag.value == "null" && setting.type != Type::text;
  const bool is_structured =
      !setting.children.empty() && (looks_like_json(flag.value) || flag.value.starts_with('"'));
  if (!is_null && !is_structured) return text_node(flag.value, origin);
  Node value = read_yaml(flag.value, origin, findings);
  standardize_keys(value, setting, findings);
  return value;
}

}  // namespace

std::vector<KeyFlag> key_flags(const Setting& schema) {
  std::vector<KeyFlag> flags;
  collect(schema, "", "", flags);
  return flags;
}

void apply_key_flags(Node& root, const std::vector<Flag>& flags, const Setting& schema, Findings& findings) {
  const std::vector<KeyFlag> known = key_flags(schema);
  std::map<std::string, const Flag*> given;
  for (const Flag& flag : flags) {
    const auto key = std::ranges::find(known, flag.name, &KeyFlag::name);
    if (key == known.end()) continue;
    const Flag* earlier = std::exchange(given[key->path], &flag);
    if (earlier && earlier->name != flag.name && earlier->value != flag.value)
      throw_conflict(earlier->name, flag.name);
    Node value = read_value(flag, *key->setting, findings);
    Node& target = root.reach(key->path, value.origin);
    merge(target, std::move(value));
  }
}

void apply_inner_key(Node& root, const Flag& key, Findings& findings) {
  const Origin origin{.source = key.name, .is_flag = true};
  Node* node = &root;
  for (const std::string_view part : items_of(std::string_view{key.name}.substr(2), '.')) {
    const std::size_t bracket = part.find('[');
    node = &node->reach(part.substr(0, bracket), origin);
    if (bracket == std::string_view::npos) continue;
    const auto index = parse_number<std::size_t>(part.substr(bracket + 1, part.size() - bracket - 2));
    if (node->kind != Node::Kind::list || !index || *index >= node->children.size())
      throw UsageError{key.name + " names an item that the list does not have", "the first is [0]"};
    node = &node->children[*index];
  }
  node->assign(looks_like_json(key.value)
                   ? read_yaml(key.value, origin, findings)
                   : Node{.kind = kind_of_plain(key.value), .text = key.value, .origin = origin});
}

void throw_conflict(std::string_view flag, std::string_view other, std::string hint) {
  throw UsageError{fmt::format("{} and {} conflict", flag, other), std::move(hint)};
}

}  // namespace inferometer::config
