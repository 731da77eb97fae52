#include <algorithm>

#include "enforcer/grammar.hpp"
#include "enforcer/interner.hpp"
#include "enforcer/scalars.hpp"

namespace inferometer::enforcer {
namespace {

Terms with(Terms terms, std::uint32_t one_more) {
  terms.push_back(one_more);
  return terms;
}

[[noreturn]] void refuse_overlap(const Json& rival) {
  rival.parent->refuse("cannot be enforced, since a value could fit branch " + rival.data.key +
                       " and another; use \"anyOf\" if that does no harm");
}

// The keys of one kind of object.
struct Keys {
  std::vector<std::string_view> order;  // Those that were ever required.
  std::set<std::string_view> required, optional, forbidden;
  bool open = false;  // To keys that are not listed.

  void require(std::string_view name) {
    if (required.insert(name).second) order.push_back(name);
    optional.erase(name);
  }
};

// Each distinct set of terms becomes one value, which is what ends recursion.
class SchemaCompiler {
 public:
  SchemaCompiler(std::string_view schema, const JsonOptions& options)
      : options_{options},
        reader_{schema, budget_},
        scalars_{grammar_, alphabet_of(options.alphabet), budget_} {}

  Grammar compile() {
    grammar_.max_whitespace = options_.max_whitespace;
    grammar_.required_keys_first = options_.required_keys_first;
    grammar_.root = add({Node::Kind::document, none, 0, none, {value({term(reader_.root())})}});
    while (grammar_.values.size() < values_.size()) {
      std::vector<std::uint32_t> nodes;
      expand(values_.copy(static_cast<std::uint32_t>(grammar_.values.size())), nodes, 0);
      sort_unique(nodes);
      grammar_.values.push_back({std::move(nodes)});
    }
    return std::move(grammar_);
  }

 private:
  std::uint32_t value(Terms terms) {
    budget_.spend(10 + terms.size());
    sort_unique(terms);
    return values_.intern(terms);
  }

  std::uint32_t add(Node node) {
    budget_.spend(50);
    grammar_.nodes.push_back(std::move(node));
    return static_cast<std::uint32_t>(grammar_.nodes.size() - 1);
  }

  void expand(const Terms& terms, std::vector<std::uint32_t>& nodes, std::size_t depth) {
    if (depth > max_nesting) refuse_over_limit("one value", max_nesting, R"(uses of "anyOf" and "oneOf")");
    Facts facts = reader_.gather(terms);
    if (facts.types == 0) return;
    if (!facts.undecided) {
      add_alternatives(terms, facts, nodes);
      if (nodes.size() > max_alternatives) refuse_over_limit("one value", max_alternatives, "alternatives");
      return;
    }
    const Json& list = *facts.undecided;
    for (const Json* branch : list.items) {
      Terms more = with(with(terms, term(list, Role::decided)), term(*branch));
      for (const Json* other :
           list.data.key == "oneOf" ? std::span{list.items} : std::span<const Json* const>{}) {
        if (other != branch) more.push_back(term(*other, Role::rival));
      }
      expand(more, nodes, depth + 1);
    }
  }

  void add_alternatives(Terms terms, Facts& facts, std::vector<std::uint32_t>& nodes) {
    if (!options_.open_properties && !facts.constants && facts.all("type").empty() &&
        !facts.all("properties").empty()) {
      facts.types &= types::object;
    }
    std::erase_if(terms, [](std::uint32_t one) { return static_cast<Role>(one % 4) == Role::rival; });
    // What remains are the rivals that only the choice of keys can rule out.
    std::erase_if(facts.rivals, [&](const Json* rival) {
      const Types shared = reader_.possible_types(with(terms, term(*rival))) & facts.types;
      if (shared != 0 && (shared != types::object || facts.constants)) refuse_overlap(*rival);
      return shared == 0;
    });
    for (const std::uint32_t node : scalars_.fitting(facts)) nodes.push_back(node);
    if (!facts.constants) {
      if ((facts.types & types::array) != 0) nodes.push_back(array(facts));
      if ((facts.types & types::object) != 0) nodes.push_back(object(facts, keys_of(terms, facts), nullptr));
      return;
    }
    for (const Json* constant : *facts.constants) {
      if (constant->data.is_list()) nodes.push_back(constant_array(facts, *constant));
      if (!constant->data.is_object()) continue;
      if (!std::ranges::all_of(facts.required, [&](std::string_view name) { return constant->find(name); }))
        continue;
      Keys keys;
      for (const std::string_view name : facts.required) keys.require(name);
      for (const auto& [name, member] : constant->members) keys.require(name);
      nodes.push_back(object(facts, keys, constant));
    }
  }

  std::uint32_t array(const Facts& facts) {
    Node node{.kind = Node::Kind::array, .min = facts.items.min, .max = facts.items.max};
    const std::size_t listed = facts.listed_items();
    budget_.spend(listed * facts.schemas.size());
    for (std::size_t i = 0; i <= listed; ++i) node.items.push_back(value(facts.of_item(i)));
    if (node.max == none && node.min < options_.max_array_length) {
      node.max = std::max(options_.max_array_length, static_cast<std::uint32_t>(listed));
    }
    return add(std::move(node));
  }

  std::uint32_t constant_array(const Facts& facts, const Json& constant) {
    const auto size = static_cast<std::uint32_t>(constant.items.size());
    Node node{.kind = Node::Kind::array, .min = size, .max = size};
    budget_.spend(size * facts.schemas.size());
    for (std::size_t i = 0; i < size; ++i) {
      node.items.push_back(value(with(facts.of_item(i), term(*constant.items[i], Role::constant))));
    }
    if (size == 0) node.items.push_back(value({}));
    return add(std::move(node));
  }

  Keys keys_of(const Terms& terms, const Facts& facts) {
    Keys keys;
    const std::vector<const Json*> lists = facts.all("properties");
    for (const Json* list : lists) {
      budget_.spend(4 * list->members.size());
      for (const auto& [name, schema] : list->members) keys.optional.insert(name);
    }
    for (const std::string_view name : facts.required) keys.require(name);
    const std::vector<const Json*> others = facts.all("additionalProperties");
    keys.open = (options_.open_properties || lists.empty() || !others.empty()) &&
                std::ranges::none_of(others, [](const Json* schema) { return schema->is(false); });
    for (const Json* rival : facts.rivals) {
      if (!rule_out(reader_.gather(with(terms, term(*rival))), facts, keys)) refuse_overlap(*rival);
    }
    return keys;
  }

  // Changes `keys`, as little as it can, so that no object with them has the facts `with_rival`.
  bool rule_out(const Facts& with_rival, const Facts& own, Keys& keys) {
    const auto forbid_one = [&](bool if_listed) {
      const auto found = std::ranges::find_if(with_rival.required, [&](std::string_view name) {
        return !keys.required.contains(name) && keys.optional.contains(name) == if_listed;
      });
      if (found == with_rival.required.end()) return false;
      keys.optional.erase(*found);
      keys.forbidden.insert(*found);
      return true;
    };
    const auto tells_apart = [&](std::string_view name) {
      return reader_.possible_types(with_rival.of_property(name)) == 0 &&
             reader_.possible_types(own.of_property(name)) != 0;
    };
    if (std::ranges::any_of(keys.required, tells_apart) || forbid_one(false)) return true;
    const auto tag = std::ranges::find_if(keys.optional, tells_apart);
    if (tag == keys.optional.end()) return forbid_one(true);
    keys.require(*tag);
    return true;
  }

  static void check_key_counts(const Facts& facts, const Keys& keys) {
    for (const Json* min : facts.all("minProperties")) {
      if (min->number > keys.required.size()) min->refuse("cannot be enforced beyond the required keys");
    }
    for (const Json* max : facts.all("maxProperties")) {
      if (keys.open || max->number < keys.required.size() + keys.optional.size())
        max->refuse("cannot be enforced");
    }
  }

  std::uint32_t object(const Facts& facts, const Keys& keys, const Json* constant) {
    check_key_counts(facts, keys);
    std::vector<std::string_view> names = keys.order;
    names.insert(names.end(), keys.optional.begin(), keys.optional.end());
    if (names.size() > max_keys) refuse_over_limit("one object", max_keys, "listed keys");
    budget_.spend(names.size() * facts.schemas.size());
    Node node{.kind = Node::Kind::object};
    for (const std::string_view name : names) {
      Terms terms = facts.of_property(name);
      if (constant) terms.push_back(term(*constant->find(name), Role::constant));
      node.members.push_back({scalars_.key(name), value(std::move(terms)), keys.required.contains(name)});
    }
    if (keys.open) {
      names.insert(names.end(), keys.forbidden.begin(), keys.forbidden.end());
      node.members.push_back(
          {scalars_.other_key(names), value(facts.of_property(std::nullopt)), false, true});
    }
    return add(std::move(node));
  }

  const JsonOptions& options_;
  Budget budget_;
  Grammar grammar_;
  SchemaReader reader_;
  Scalars scalars_;
  Interner<std::uint32_t> values_;  // The terms of each value.
};

}  // namespace

Grammar compile_schema(std::string_view schema, const JsonOptions& options) {
  return SchemaCompiler{schema, options}.compile();
}

}  // namespace inferometer::enforcer
