#include <fmt/core.h>

#include <algorithm>

#include "config/check.hpp"

namespace inferometer::config {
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
