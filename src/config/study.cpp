#include "config/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "config/check.hpp"
#include "config/scalar.hpp"
#include "config/sections/sections.hpp"
#include "config/shortcuts.hpp"
#include "config/writer.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::config {
namespace {

// A scalar stays as it was spelled, since the check would make 1.1 of a version 1.10.
std::string spelling_of(const Node& written, const Node& checked) {
  return written.is_scalar() ? written.text : to_json(checked);
}

Varied read_varied(const Node& written, const Node& checked) {
  if (written.kind != Node::Kind::list) return {written.key, {spelling_of(written, checked)}, written.origin};
  Varied varied{.key = written.key, .origin = written.origin};
  for (std::size_t i = 0; i < written.children.size(); ++i)
    varied.values.push_back(spelling_of(written.children[i], checked.children[i]));
  return varied;
}

std::vector<std::string> read_words(const Node& list) {
  std::vector<std::string> words;
  words.reserve(list.children.size());
  for (const Node& word : list.children) words.push_back(word.text);
  return words;
}

StudyCase read_case(const Node& written, const Node& checked) {
  StudyCase result{.name = checked["name"].text, .command = read_words(checked["command"])};
  for (const Node& setting : written["set"].children) {
    result.settings.push_back(
        {setting.key, {spelling_of(setting, *checked["set"].find(setting.key))}, setting.origin});
  }
  return result;
}

// A comma within braces or brackets belongs to its value.
std::vector<std::string> split_values(std::string_view list) {
  std::vector<std::string> values(1);
  int depth = 0;
  for (const char c : list) {
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (c == ',' && depth <= 0) {
      values.emplace_back();
    } else {
      values.back() += c;
    }
  }
  for (std::string& value : values) value = std::string{trim(value)};
  return values;
}

bool has_secrecy(const Setting& setting) {
  return setting.secrecy != Secrecy::none || std::ranges::any_of(setting.children, has_secrecy);
}

const std::vector<KeyFlag>& all_key_flags() {
  static const std::vector<KeyFlag> flags = key_flags(schema());
  return flags;
}

std::optional<VariedKey> find_flag(const std::string& name) {
  const auto key = std::ranges::find(all_key_flags(), name, &KeyFlag::name);
  if (key != all_key_flags().end())
    return VariedKey{name, key->path, false, false, has_secrecy(*key->setting)};
  const auto shortcut = std::ranges::find(shortcuts(), name, &Shortcut::name);
  if (shortcut == shortcuts().end()) return std::nullopt;
  return VariedKey{name, "", shortcut->placeholder.empty(), false, name == "--header"};
}

}  // namespace

std::optional<Study> read_study(const Sources& sources) {
  Findings findings;
  Node written{.kind = Node::Kind::map};
  for (const Document& document : sources.documents) {
    Node layer = read_yaml(document.bytes, {.source = document.name}, findings);
    if (layer.is_map()) merge(written, std::move(layer));
  }
  apply_key_flags(written, sources.flags, schema(), findings);
  std::erase_if(written.children, [](const Node& section) { return section.key != "study"; });
  if (!written["study"].is_set()) return std::nullopt;
  Node checked = written;
  check_values(checked, block("", "", {study_section()}), true, findings);
  findings.raise();

  const Node& section = checked["study"];
  const Node& search = section["search"];
  Study study{.command = read_words(section["command"]),
              .repeat = static_cast<std::size_t>(section["repeat"].integer()),
              .searches = search.is_map() || search.is_true(),
              .min = search["min"].optional_number(),
              .max = search["max"].optional_number(),
              .resolution = search["resolution"].optional_number()};
  for (const Node& key : written["study.vary"].children)
    study.grid.push_back(read_varied(key, *section["vary"].find(key.key)));
  const std::vector<Node>& cases = section["cases"].children;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    StudyCase one = read_case(written["study.cases"].children[i], cases[i]);
    if (trim(one.name).empty() || std::ranges::count(study.cases, one.name, &StudyCase::name) > 0)
      findings.refuse(cases[i]["name"], "is empty, or that of an earlier case", "give each case its own");
    study.cases.push_back(std::move(one));
  }
  findings.raise();
  return study;
}

Varied parse_varied(std::string_view text) {
  const Origin origin{.source = "--vary", .is_flag = true};
  const std::size_t equals = text.find('=');
  // It is not shown, as it may hold a secret.
  if (equals == npos || trim(text.substr(0, equals)).empty() || !is_valid_utf8(text))
    throw Error{"needs a key and its values", "write --vary concurrency=1,4,16"};
  const std::string key{trim(text.substr(0, equals))};
  const std::string_view list = trim(text.substr(equals + 1));
  Varied varied{key, split_values(list), origin};
  if (varied.values.size() > 1 || !list.starts_with('[')) return varied;
  Findings findings;
  Node written = read_yaml(list, origin, findings);
  written.key = key;
  Node checked{.kind = Node::Kind::map, .children = {written}};
  check_values(checked, object("", ""), true, findings);
  findings.raise();
  return read_varied(written, checked.children.front());
}

void VariedKey::set(Sources& sources, const std::string& value) const {
  const std::optional<bool> is_on = is_switch ? to_boolean(text_node(value)) : std::nullopt;
  if (is_switch && !is_on) throw UsageError{flag + " is either true or false"};
  (is_inner ? sources.inner_keys : sources.flags).push_back({flag, is_on ? fmt::to_string(*is_on) : value});
}

std::optional<VariedKey> find_varied_key(std::string_view key) {
  const std::string name = key.starts_with("--") ? std::string{key} : fmt::format("--{}", key);
  if (auto found = find_flag(name)) return found;
  std::string dashed = name;
  std::ranges::replace(dashed, '_', '-');
  if (auto found = find_flag(dashed)) return found;
  for (const KeyFlag& outer : all_key_flags()) {
    const Setting::Type type = outer.setting->type;
    if ((type == Setting::Type::list && name.starts_with(outer.name + '[')) ||
        (type == Setting::Type::map && name.starts_with(outer.name + '.'))) {
      const std::string path = outer.path + name.substr(outer.name.size());
      return VariedKey{"--" + path, path, false, true, has_secrecy(*outer.setting)};
    }
  }
  return std::nullopt;
}

std::optional<std::string> nearest_varied_key(std::string_view key) {
  std::vector<std::string_view> names;
  for (const Shortcut& shortcut : shortcuts()) names.push_back(shortcut.name.substr(2));
  for (const KeyFlag& flag : all_key_flags()) names.push_back(std::string_view{flag.name}.substr(2));
  const auto near = near_miss(key, names);
  return near ? std::optional<std::string>{*near} : std::nullopt;
}

}  // namespace inferometer::config
