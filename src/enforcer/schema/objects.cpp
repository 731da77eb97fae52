#include <algorithm>

#include "enforcer/schema/builder.hpp"

namespace inferometer::enforcer {
namespace {

// Keys that are not listed, and that every pattern and witness treats alike.
struct KeyClass {
  std::string name;
  std::optional<Automaton> keys;  // Absent for all keys.
  Terms terms;
  bool matched = false, matched_in_schema = false;  // By any pattern; by one of the schema being read.
  std::vector<const Witness*> serves;
  std::uint32_t node = none;
};

class ObjectBuilder {
 public:
  ObjectBuilder(Builder& builder, const Case& one)
      : builder_{builder}, facts_{one.facts}, witnesses_{one.witnesses}, names_{facts_.listed_keys()} {}

  void build(Nodes& nodes) {
    const bool all_listed = list_finite_names();
    if (names_.size() > max_keys) refuse_over_limit("one object", max_keys, "listed keys");
    add_listed_members();
    closed_ = builder_.cases.closes(facts_) && node_.members.size() >= facts_.keys.min;
    if (!all_listed) find_classes();
    if (!can_reach_min()) return;
    std::vector<std::optional<Terms>> demands(classes_.size());
    place_witnesses(0, demands, nodes);
  }

 private:
  // Keys from an `enum` are listed, so that none can come twice.
  bool list_finite_names() {
    Terms terms;
    for (const Schema* schema : facts_.schemas) {
      if (schema->names != anything) terms.push_back(schema->names);
    }
    if (terms.empty() || !witnesses_.empty()) return false;
    const auto names = builder_.cases.scalars_of(terms, types::string);
    if (!names) return false;
    for (const Scalar& name : *names) names_.push_back(name.text);
    sort_unique(names_);
    return true;
  }

  void add_listed_members() {
    std::vector<bool> added(names_.size());
    const auto add = [&](std::size_t index, bool required) {
      if (added[index]) return;
      added[index] = true;
      const std::string_view name = names_[index];
      Terms terms = builder_.reasoner.of_property(facts_, name);
      for (const Schema* schema : facts_.schemas) {
        if (schema->names != anything &&
            !builder_.cases.strings_of(schema->names).matches(codes_in_schema(name)))
          terms.push_back(nothing);
      }
      if (!required && std::ranges::count(terms, nothing) > 0) return;
      const std::uint32_t key = builder_.text(std::string{"key "}.append(name), true, [&] {
        return one_of({codes_in_schema(name)}, builder_.budget);
      });
      node_.members.push_back({builder_.verbatim(key), builder_.value(std::move(terms)), required});
    };
    node_.members.reserve(names_.size() + 1);
    for (const std::string_view name : facts_.all(&Schema::required))
      add(static_cast<std::size_t>(std::ranges::lower_bound(names_, name) - names_.begin()), true);
    required_ = node_.members.size();
    for (std::size_t i = 0; i < names_.size(); ++i) add(i, false);
  }

  // The part of `whole` that is in `keys`, if there is any.
  KeyClass* add_part(const KeyClass& whole, const Automaton& keys, const std::string& name) {
    Automaton part = whole.keys ? both(*whole.keys, keys, builder_.budget) : keys;
    builder_.budget.spend(50 + part.edge_count());
    if (part.matches_nothing()) return nullptr;
    if (classes_.size() == max_keys) refuse_over_limit("one object", max_keys, "kinds of key");
    return &classes_.emplace_back(KeyClass{whole.name + name, std::move(part), whole.terms, whole.matched,
                                           whole.matched_in_schema, whole.serves});
  }

  void split_by(const Schema& schema) {
    for (const auto& [rule, value] : schema.patterns) {
      const bool rest_is_shut = schema.additional == nothing && &rule == &schema.patterns.back().first;
      for (const KeyClass& whole : std::exchange(classes_, {})) {
        if (KeyClass* part =
                value == nothing ? nullptr : add_part(whole, builder_.texts.fitting(rule), signature(rule))) {
          part->terms.push_back(value);
          part->matched = part->matched_in_schema = true;
        }
        if (whole.matched_in_schema || !rest_is_shut)
          add_part(whole, builder_.texts.fitting(rule.negation()), signature(rule.negation()));
      }
    }
    for (KeyClass& one : classes_) {
      if (!std::exchange(one.matched_in_schema, false) && schema.additional)
        one.terms.push_back(*schema.additional);
    }
    std::erase_if(classes_, [](const KeyClass& one) { return std::ranges::count(one.terms, nothing) > 0; });
    if (schema.names == anything) return;
    for (const KeyClass& whole : std::exchange(classes_, {}))
      add_part(whole, builder_.cases.strings_of(schema.names), " " + std::to_string(schema.names));
  }

  void split_by(const Witness& witness) {
    const Automaton& keys = builder_.cases.strings_of(witness.key);
    const Automaton others = all_but(keys, all_but({}), builder_.budget);
    for (const KeyClass& whole : std::exchange(classes_, {})) {
      if (KeyClass* part = add_part(whole, keys, " " + std::to_string(witness.key)))
        part->serves.push_back(&witness);
      add_part(whole, others, " !" + std::to_string(witness.key));
    }
  }

  void find_classes() {
    classes_.emplace_back();
    for (const Schema* schema : facts_.schemas) split_by(*schema);
    for (const Witness* witness : witnesses_) split_by(*witness);
    std::erase_if(classes_,
                  [&](const KeyClass& one) { return closed_ && !one.matched && one.serves.empty(); });
    if (classes_.empty()) return;
    std::string listed = " but ";
    for (const std::string_view name : names_) listed += signature(name);
    for (KeyClass& one : classes_) {
      one.node = builder_.text("keys " + one.name + listed, true, [&] {
        std::vector<std::u32string> names(names_.size());
        std::ranges::transform(names_, names.begin(), codes_in_schema);
        if (!one.keys) one.keys = at_least(0, builder_.texts.alphabet(), builder_.budget);
        return without(*one.keys, std::move(names), builder_.budget);
      });
    }
    std::erase_if(classes_, [&](const KeyClass& one) {
      return builder_.grammar.lexemes[builder_.grammar.nodes[one.node].lexeme].automaton.matches_nothing();
    });
  }

  // The keys of one class count as one, since they might all be the same.
  bool can_reach_min() const {
    if (node_.members.size() + classes_.size() >= facts_.keys.min) return true;
    for (const Schema* schema : facts_.schemas) {
      if (!classes_.empty() && schema->key_count && schema->keys.min == facts_.keys.min)
        schema->key_count->refuse("cannot be enforced where it needs several keys that are not listed");
    }
    return false;
  }

  // `demands` has, for each class that must have a key, what the witnesses ask of its value.
  void place_witnesses(std::size_t which, std::vector<std::optional<Terms>>& demands, Nodes& nodes) {
    if (which == witnesses_.size()) {
      nodes.push_back(node_with(demands));
      return;
    }
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      if (std::ranges::count(classes_[i].serves, witnesses_[which]) == 0) continue;
      const std::optional<Terms> before = demands[i];
      if (!before) demands[i] = classes_[i].terms;
      demands[i]->push_back(witnesses_[which]->value);
      place_witnesses(which + 1, demands, nodes);
      demands[i] = before;
    }
  }

  std::uint32_t node_with(const std::vector<std::optional<Terms>>& demands) {
    Node node = node_;
    std::size_t required = required_;
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      const KeyClass& one = classes_[i];
      const std::uint32_t value = builder_.value(one.terms);
      const std::uint32_t demanded = demands[i] ? builder_.value(*demands[i]) : none;
      if (demands[i])
        node.members.insert(node.members.begin() + static_cast<std::ptrdiff_t>(required++),
                            {one.node, demanded, true, true});
      if (value != demanded && (one.matched || !closed_))
        node.members.push_back({one.node, value, false, true});
    }
    // Counting makes more states, so it is left out where it cannot matter.
    if (facts_.keys.min > required) node.min = facts_.keys.min;
    if (!classes_.empty() || facts_.keys.max < node.members.size()) node.max = facts_.keys.max;
    return builder_.add(std::move(node));
  }

  Builder& builder_;
  const Facts& facts_;
  const std::vector<const Witness*>& witnesses_;
  std::vector<std::string_view> names_;
  Node node_{.kind = Node::Kind::object};  // With only the listed members.
  std::size_t required_ = 0;
  bool closed_ = false;
  std::vector<KeyClass> classes_;
};

}  // namespace

void add_objects(Builder& builder, const Case& one, Nodes& nodes) {
  ObjectBuilder{builder, one}.build(nodes);
}

}  // namespace inferometer::enforcer
