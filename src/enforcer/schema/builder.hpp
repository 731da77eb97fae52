#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "enforcer/grammar.hpp"
#include "enforcer/schema/cases.hpp"

namespace inferometer::enforcer {

// A grammar in the making, in which what is alike is shared, and the tools that make it.
class Builder {
 public:
  Builder(std::string_view schema, const JsonOptions& json_options)
      : options{json_options}, reader{schema, budget}, texts{alphabet_of(options.alphabet), budget} {}

  // Each distinct set of terms becomes one value, which is what ends recursion. It has no nodes yet.
  std::uint32_t value(Terms terms);
  std::uint32_t value_of_node(std::uint32_t node);
  std::optional<std::uint32_t> node_of(std::uint32_t value) const;  // If it came from `value_of_node`.
  std::uint32_t value_count() const { return values_.size(); }
  Terms terms_of(std::uint32_t value) const { return values_.copy(value); }

  std::uint32_t add(Node node);  // Of any kind but a text or a chain.
  // `name` says all that the node depends on; nodes with none are not shared.
  std::uint32_t text(const std::string& name, bool quoted, const std::function<Automaton()>& make,
                     Counts length = {});
  // Returns the node, which is a text that the schema spells out.
  std::uint32_t verbatim(std::uint32_t node);

  const JsonOptions& options;
  Budget budget;
  Grammar grammar;
  SchemaReader reader;
  Texts texts;
  Reasoner reasoner{reader, texts, budget};
  Cases cases{reader.store(), reasoner, texts, options.open_properties, budget};

 private:
  Interner<Term> values_;
  std::unordered_map<std::uint32_t, std::uint32_t> only_nodes_;
  Interner<std::uint32_t> shapes_;
  std::vector<std::uint32_t> by_shape_;
  std::unordered_map<std::string, std::uint32_t> by_name_;
};

// Each adds the nodes for one case's values of some types.
using Nodes = std::vector<std::uint32_t>;
void add_scalars(Builder& builder, const Facts& facts, Nodes& nodes);
void add_arrays(Builder& builder, const Facts& facts, Nodes& nodes);
void add_objects(Builder& builder, const Case& one, Nodes& nodes);

// For the name of a text node.
std::string signature(std::string_view text);
std::string signature(const TextRule& rule);

}  // namespace inferometer::enforcer
