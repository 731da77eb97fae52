#include "config/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "config/scalar.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::config {
namespace {

using Kind = Node::Kind;
using Type = Setting::Type;

bool has_shape_of(const Node& node, const Setting& setting) {
  if (setting.type == Type::block || setting.type == Type::map) return node.is_map();
  if (setting.type == Type::list) return node.kind == Kind::list;
  return setting.type == Type::any || (setting.type != Type::either && node.is_scalar());
}

bool is_in_range(double value, const Setting& setting) {
  return value <= setting.max && (setting.excludes_min ? value > setting.min : value >= setting.min);
}

bool is_long_integer(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.starts_with('0') && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// A scalar in the standard spelling of `type`. Absent if it is no such value.
std::optional<Node> convert(const Node& node, Type type, const Setting& setting) {
  if (type == Type::boolean) {
    const auto value = to_boolean(node);
    if (value) return Node{.kind = Kind::boolean, .text = *value ? "true" : "false"};
  } else if (type == Type::integer) {
    const auto value = to_integer(node);
    if (value && is_in_range(static_cast<double>(*value), setting)) return integer_node(*value);
  } else if (type == Type::number || type == Type::seconds) {
    const auto value = type == Type::number ? to_number(node) : to_time(node);
    if (value && is_in_range(*value, setting)) return number_node(*value);
  } else if (type == Type::text) {
    if (is_valid_utf8(node.text) && node.text.find('\0') == std::string::npos) return text_node(node.text);
  } else if (std::ranges::count(setting.choices, trim(node.text)) > 0) {
    return text_node(std::string{trim(node.text)});
  }
  return std::nullopt;
}

std::optional<Node> convert_any(const Node& node, const Setting& setting) {
  if (node.kind == Kind::text || (node.kind == Kind::integer && is_long_integer(node.text))) return node;
  if (node.kind == Kind::boolean) return convert(node, Type::boolean, setting);
  return convert(node, node.kind == Kind::integer ? Type::integer : Type::number, setting);
}

// The dotted paths of the keys that are called `key`, or whose everyday flag is.
void find_homes(const Setting& setting, const std::string& path, std::string_view key,
                std::vector<std::string>& homes) {
  for (const Setting& child : setting.children) {
    const std::string child_path = setting.type == Type::block ? join_path(path, child.key) : path + "[]";
    const bool is_named =
        child.key == key || child.other_key == key || child.flag == fmt::format("--{}", key);
    if (setting.type == Type::block && is_named) homes.push_back(child_path);
    find_homes(child, child_path, key, homes);
  }
}

// Of many, the ones that are the fewest steps of indentation from the block at `path`.
std::vector<std::string> nearest_homes(const Setting& schema, std::string_view key, std::string_view path) {
  std::vector<std::string> homes;
  if (!key.empty()) find_homes(schema, "", key, homes);
  if (homes.size() <= 3) return homes;
  const auto steps = [&](std::string_view home) {
    const std::string from = path.empty() ? "" : fmt::format("{}.", path);
    const auto [rest_of_home, rest_of_from] = std::ranges::mismatch(home, from);
    return std::count(rest_of_home, home.end(), '.') + std::count(rest_of_from, from.end(), '.');
  };
  const auto fewest = steps(std::ranges::min(homes, {}, steps));
  std::erase_if(homes, [&](const std::string& home) { return steps(home) > fewest; });
  return homes;
}

std::optional<std::string_view> meant_key(std::string_view key, const Words& keys) {
  // The request body's word for it, which is too far off for a mistyping.
  if (key == "stream" && std::ranges::count(keys, "streaming") > 0) return "streaming";
  return near_miss(key, keys);
}

class Checker {
 public:
  Checker(const Setting& schema, bool refuse_unknown_keys, Findings& findings)
      : schema_{schema}, refuse_unknown_keys_{refuse_unknown_keys}, findings_{findings} {}

  void check(Node& node, const Setting& declared) {
    if (!node.is_set() && declared.is_nullable) return;
    if (!expand_formula(node, declared)) return;
    const Setting& setting = form_of(declared, node);
    if (!has_shape_of(node, setting)) {
      refuse_value(node, declared);
    } else if (setting.type == Type::block) {
      check_block(node, setting);
    } else if (!node.is_scalar()) {
      check_elements(node, setting.type == Type::any ? setting : setting.children.front());
    } else if (auto value = setting.type == Type::any ? convert_any(node, setting)
                                                      : convert(node, setting.type, setting)) {
      node.assign(std::move(*value));
    } else {
      refuse_value(node, setting);
    }
  }

  Node fallback(const Setting& setting, const Node& parent) {
    Node node = setting.fallback.empty() ? Node{} : read_yaml(setting.fallback, {}, findings_);
    node.key = setting.key;
    node.path = join_path(parent.path, setting.key);
    node.origin = parent.origin;
    node.written = false;
    if (node.is_set()) check(node, setting);
    return node;
  }

 private:
  // False if it is refused.
  bool expand_formula(Node& node, const Setting& declared) {
    const Setting& last_form = declared.type == Type::either ? declared.children.back() : declared;
    if (!last_form.from_formula || node.kind != Kind::text || node.text.find('(') == npos) return true;
    try {
      node.assign(last_form.from_formula(node));
      return true;
    } catch (const Error& error) {
      const Diagnostic& fault = error.diagnostics().front();
      findings_.refuse(node, "is a formula that " + fault.problem, fault.hint);
      findings_.bad_flag_value |= node.origin.is_flag;
      node.clear();
      node.faulty = true;
      return false;
    }
  }

  void refuse_value(Node& node, const Setting& setting) {
    std::string found;
    std::string hint;
    if (!node.is_set()) {
      found = ", not null";
      if (!setting.is_required) hint = "remove the key to get its default";
    } else if (!node.is_scalar()) {
      found = node.is_map() ? ", not a block" : ", not a list";
    } else if (has_shape_of(node, setting) && setting.type != Type::text && setting.type != Type::any) {
      // Only these are shown: text, and whatever stands in for a block, may hold a secret.
      found = fmt::format(", not \"{}\"", shown_key(node.text));
      if (const auto near = near_miss(node.text, setting.choices))
        hint = fmt::format("did you mean \"{}\"?", *near);
      if (setting.type == Type::seconds)
        hint = "write a number, or give a unit: 250ms, 30s, 5m; the limit is ten years";
    }
    findings_.refuse(node, fmt::format("must be {}{}", describe_type(setting), found), hint);
    findings_.bad_flag_value |= node.origin.is_flag;
    node.clear();
    node.faulty = true;
  }

  void check_elements(Node& node, const Setting& element) {
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      Node& child = node.children[i];
      const std::string parent = excerpt(node.path, 200);
      child.path = node.is_map() ? join_path(parent, shown_key(child.key)) : fmt::format("{}[{}]", parent, i);
      check(child, element);
      node.faulty |= child.faulty;
    }
  }

  void check_block(Node& node, const Setting& setting) {
    Words mistyped;
    for (const Node& child : node.children) {
      if (setting.find(child.key)) continue;
      if (const auto meant = report_unknown(child, node, setting)) mistyped.push_back(*meant);
    }
    node.faulty |= !mistyped.empty();
    std::vector<Node> checked;
    for (const Setting& declared : setting.children) {
      Node* written = node.find(declared.key);
      Node& child = checked.emplace_back(written ? std::move(*written) : fallback(declared, node));
      if (written) {
        child.path = join_path(node.path, declared.key);
        check(child, declared);
      } else if (declared.is_required) {
        child.faulty = true;
        if (std::ranges::count(mistyped, declared.key) == 0)
          findings_.refuse(child, "is missing", std::string{declared.help});
      }
      node.faulty |= child.faulty;
    }
    node.children = std::move(checked);
  }

  // Returns the key that was probably meant.
  std::optional<std::string_view> report_unknown(const Node& child, const Node& node,
                                                 const Setting& setting) {
    Words keys;
    for (const Setting& declared : setting.children) {
      keys.push_back(declared.key);
      if (!declared.other_key.empty()) keys.push_back(declared.other_key);
    }
    const auto near = meant_key(child.key, keys);
    const bool is_section = !child.is_scalar() && schema_.find(child.key) != nullptr;
    std::string hint = near && !is_section ? fmt::format("did you mean \"{}\"?", *near)
                                           : where_it_belongs(child, node, keys);
    const bool refused = near || refuse_unknown_keys_ || setting.is_closed;
    const std::string path = join_path(node.path, shown_key(child.key));
    (refused ? findings_.errors : findings_.warnings)
        .push_back(child.origin.diagnostic(
            fmt::format("unknown key \"{}\"{}", path, refused ? "" : " is ignored"), std::move(hint)));
    return near;
  }

  std::string where_it_belongs(const Node& child, const Node& node, const Words& keys) const {
    const std::string& key = child.key;
    if (key.find_first_of(":=") != std::string::npos) return "write a colon and a space after a key";
    if (schema_.find(key) && !child.is_scalar())
      return fmt::format("{} belongs at the top level; remove its indentation", key);
    if (key.find('.') != std::string::npos) return "a file nests its keys; only flags join them with dots";
    const std::vector<std::string> homes = nearest_homes(schema_, key, node.path);
    if (homes.empty() || homes.size() > 3) return "this block takes " + list_words(keys);
    return fmt::format("did you mean {}? Check the indentation",
                       list_words(Words{homes.begin(), homes.end()}));
  }

  const Setting& schema_;
  bool refuse_unknown_keys_;
  Findings& findings_;
};

}  // namespace

const Setting& form_of(const Setting& setting, const Node& node) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): tables outlive every check.
  if (setting.type != Type::either) return setting;
  const auto form =
      std::ranges::find_if(setting.children, [&](const Setting& s) { return has_shape_of(node, s); });
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as above.
  return form == setting.children.end() ? setting : *form;
}

const Setting* setting_of(const Node& child, const Node& node, const Setting& setting) {
  const Setting& form = form_of(setting, node);
  return form.type == Type::list || form.type == Type::map ? &form.children.front() : form.find(child.key);
}

void standardize_keys(Node& layer, const Setting& schema, Findings& findings) {
  for (Node& child : layer.children) {
    const Setting* declared = setting_of(child, layer, schema);
    if (!declared) continue;
    if (!child.key.empty() && child.key == declared->other_key) {
      if (layer.find(declared->key)) {
        findings.errors.push_back(child.origin.diagnostic(
            fmt::format("{} and {} are the same setting", child.key, declared->key), "keep one of them"));
      }
      child.key = declared->key;
    }
    standardize_keys(child, *declared, findings);
  }
}

void check_values(Node& root, const Setting& schema, bool refuse_unknown_keys, Findings& findings) {
  Checker{schema, refuse_unknown_keys, findings}.check(root, schema);
}

Node default_of(const Setting& setting) {
  Findings findings;
  Node node = Checker{setting, true, findings}.fallback(setting, {});
  findings.raise();
  return node;
}

namespace {

bool asks_for_nothing(const Node& node, const Setting& setting) {
  const bool is_empty_list = node.kind == Node::Kind::list && node.children.empty();
  return !node.written || !node.is_set() || is_empty_list || same_value(node, default_of(setting));
}

// False if the node was refused or dropped.
bool check_condition(Node& node, const Setting& setting, const Node& other, Findings& findings) {
  const Setting::Condition& condition = *setting.condition;
  if (other.faulty || std::ranges::count(condition.values, other.text) > 0) return true;
  const std::string rule =
      fmt::format("{} is {}", other.path.empty() ? condition.key : other.path, list_words(condition.values));
  // A flag that changes the other key overrides the file, which was right as it stood.
  const bool is_overridden = other.origin.is_flag && other.written && !node.origin.is_flag;
  if (condition.refuse || (findings.refuses_unused && !is_overridden)) {
    findings.refuse(node, "applies only when " + rule, "remove it, or change that setting");
  } else {
    findings.warn(node, "has no effect unless " + rule);
  }
  node.assign(default_of(setting));
  return false;
}

void check_node(Node& node, const Setting& setting, const Node& parent, const Node& root,
                Findings& findings) {
  if (asks_for_nothing(node, setting)) return;
  if (setting.condition) {
    const std::string_view key = setting.condition->key;
    const Node& other = key.find('.') == std::string_view::npos ? parent[key] : root[key];
    if (!check_condition(node, setting, other, findings)) return;
  }
  for (Node& child : node.children) {
    if (const Setting* declared = setting_of(child, node, setting))
      check_node(child, *declared, node, root, findings);
    node.faulty |= child.faulty;
  }
}

}  // namespace

void check_conditions(Node& root, const Setting& schema, Findings& findings) {
  check_node(root, schema, root, root, findings);
}

}  // namespace inferometer::config
