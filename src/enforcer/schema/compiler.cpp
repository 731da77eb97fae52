#include "enforcer/schema/builder.hpp"

namespace inferometer::enforcer {
namespace {

Nodes nodes_for(Builder& builder, std::uint32_t value) {
  if (const auto node = builder.node_of(value)) return {*node};
  Nodes nodes;
  for (Case& one : builder.cases.of(builder.terms_of(value))) {
    Facts& facts = one.facts;
    if (!builder.options.open_properties && facts.any(&Schema::lists_keys) && !facts.any(&Schema::names_type))
      facts.types &= types::object;
    add_scalars(builder, facts, nodes);
    if (facts.may_be(types::array)) add_arrays(builder, facts, nodes);
    if (facts.may_be(types::object)) add_objects(builder, one, nodes);
    if (nodes.size() > max_alternatives) sort_unique(nodes);
    if (nodes.size() > max_alternatives) facts.refuse_alternatives();
  }
  sort_unique(nodes);
  return nodes;
}

}  // namespace

Grammar compile_schema(std::string_view schema, const JsonOptions& options) {
  Builder builder{schema, options};
  Grammar& grammar = builder.grammar;
  grammar.max_whitespace = options.max_whitespace;
  grammar.required_keys_first = options.required_keys_first;
  grammar.root =
      builder.add({.kind = Node::Kind::document, .items = {builder.value({builder.reader.root()})}});
  for (std::uint32_t value = 0; value < builder.value_count(); ++value)
    grammar.values.push_back({nodes_for(builder, value)});
  return std::move(grammar);
}

}  // namespace inferometer::enforcer
