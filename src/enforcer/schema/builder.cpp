#include "enforcer/schema/builder.hpp"

namespace inferometer::enforcer {

std::uint32_t Builder::value(Terms terms) {
  budget.spend(10 + terms.size());
  tidy(terms);
  return values_.intern(terms);
}

std::uint32_t Builder::value_of_node(std::uint32_t node) {
  const std::uint32_t id = value({reader.store().add({})});
  only_nodes_[id] = node;
  return id;
}

std::optional<std::uint32_t> Builder::node_of(std::uint32_t value) const {
  const auto found = only_nodes_.find(value);
  return found == only_nodes_.end() ? std::nullopt : std::optional{found->second};
}

std::uint32_t Builder::add(Node node) {
  budget.spend(50 + node.members.size());
  std::vector<std::uint32_t> shape{static_cast<std::uint32_t>(node.kind), node.min, node.max};
  shape.reserve(3 + node.items.size() + 3 * node.members.size());
  shape.insert(shape.end(), node.items.begin(), node.items.end());
  for (const Member& member : node.members)
    shape.insert(shape.end(),
                 {member.key, member.value, (member.required ? 1U : 0U) + (member.repeats ? 2U : 0U)});
  const std::uint32_t id = shapes_.intern(shape);
  if (id == by_shape_.size()) {
    by_shape_.push_back(static_cast<std::uint32_t>(grammar.nodes.size()));
    grammar.nodes.push_back(std::move(node));
  }
  return by_shape_[id];
}

std::uint32_t Builder::text(const std::string& name, bool quoted, const std::function<Automaton()>& make,
                            Counts length) {
  budget.spend(10 + name.size() / 8);
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  Automaton automaton = make();
  budget.spend(50 + 2 * (automaton.size() + automaton.edge_count()));
  const auto lexeme = static_cast<std::uint32_t>(grammar.lexemes.size());
  const auto id = static_cast<std::uint32_t>(grammar.nodes.size());
  grammar.lexemes.push_back({std::move(automaton), quoted});
  grammar.nodes.push_back({.lexeme = lexeme, .min = length.min, .max = length.max});
  if (!name.empty()) by_name_[name] = id;
  return id;
}

std::uint32_t Builder::verbatim(std::uint32_t node) {
  Lexeme& lexeme = grammar.lexemes[grammar.nodes[node].lexeme];
  lexeme.verbatim = lexeme.quoted;
  return node;
}

std::string signature(std::string_view text) { return std::to_string(text.size()).append(":").append(text); }

std::string signature(const TextRule& rule) {
  return std::string{rule.negated ? '-' : '+', rule.is_format ? 'f' : 'p'} + signature(rule.source);
}

}  // namespace inferometer::enforcer
