#include <algorithm>

#include "enforcer/regex.hpp"
#include "enforcer/schema/builder.hpp"

namespace inferometer::enforcer {
namespace {

constexpr std::size_t max_quotas = 6;
constexpr std::size_t longest_distinct_start = 500;  // The search for a new string recurses this deep.
constexpr std::size_t max_next_characters = 24;
constexpr std::size_t max_links = 5'000;

const Json* first_place(const Facts& facts, const Json* Schema::* keyword) {
  const auto found =
      std::ranges::find_if(facts.schemas, [&](const Schema* schema) { return schema->*keyword; });
  return found == facts.schemas.end() ? nullptr : (*found)->*keyword;
}

// Where a text may be left with only endings that are taken, each mask is made afresh. That is quick only if
// few characters can ever come next, as in a number, a date or a UUID.
bool can_be_kept_distinct(const Automaton& automaton, bool quoted) {
  Lexeme lexeme{automaton, quoted};
  measure(lexeme);
  if (lexeme.farthest > longest_distinct_start) return false;
  for (std::uint32_t state = 0; !lexeme.endless && state < automaton.size(); ++state) {
    std::size_t characters = 0;
    for (const Edge& edge : automaton.edges(state))
      characters += lexeme.outlooks[edge.to].characters == none ? 0 : edge.last - edge.first + 1;
    if (characters > max_next_characters) return false;
  }
  return true;
}

// Each has one spelling.
Automaton integers_of(Builder& builder, const std::vector<Case>& cases) {
  Automaton all = one_of({}, builder.budget);
  for (const Case& one : cases) {
    Nodes texts;
    add_scalars(builder, one.facts, texts);
    for (const std::uint32_t text : texts)
      all =
          either(all, builder.grammar.lexemes[builder.grammar.nodes[text].lexeme].automaton, builder.budget);
  }
  const Automaton plain = compile_regex(R"(0|-?[1-9]\d*)", Match::whole, all_but({}), builder.budget);
  return both(all, plain, builder.budget);
}

std::uint32_t distinct_texts(Builder& builder, const Terms& terms, Counts items, const Json& keyword) {
  const std::vector<Case> cases = builder.cases.of(terms);
  Types found = 0;
  for (const Case& one : cases) found |= one.facts.types;
  const bool quoted = found == types::string;
  std::optional<Automaton> texts;
  if (quoted) texts = builder.cases.strings_of(builder.reader.store().all_of(terms));
  if (found == types::integer) texts = integers_of(builder, cases);
  if (!texts || !can_be_kept_distinct(*texts, quoted))
    keyword.refuse(
        R"(can be enforced only for items from a short list, such as an "enum", for integers, dates )"
        "and UUIDs, or for strings that may be of any length");
  std::vector<Node>& nodes = builder.grammar.nodes;
  const std::uint32_t text = builder.text({}, quoted, [&] { return *texts; });
  nodes.push_back({.lexeme = nodes[text].lexeme});
  for (const std::uint32_t twin : {text, text + 1})
    nodes.push_back({.kind = Node::Kind::array,
                     .min = items.min,
                     .max = items.max,
                     .items = {builder.value_of_node(twin)}});
  nodes[text].distinct = nodes[text + 2].distinct = true;
  return text + 2;
}

std::uint32_t unique_node(Builder& builder, const Facts& facts, Counts items, const Json& keyword) {
  if (facts.listed_items() > 0 || !facts.all(&Schema::quotas).empty())
    keyword.refuse(R"(cannot be enforced together with "prefixItems" or "contains")");
  const auto values = builder.cases.scalars_of(facts.of_item(0));
  if (!values) return distinct_texts(builder, facts.of_item(0), items, keyword);
  Node node{.kind = Node::Kind::set, .min = items.min, .max = items.max};
  for (const Scalar& value : *values)
    node.items.push_back(builder.value({builder.reader.store().add({.constants = std::vector{value}})}));
  return builder.add(std::move(node));
}

// A state is how many items count for each quota, then how many there are. Each stops once it no longer
// matters.
class ChainBuilder {
 public:
  ChainBuilder(Builder& builder, const Facts& facts, Counts items, std::vector<Quota> quotas)
      : builder_{builder}, facts_{facts}, items_{items}, quotas_{std::move(quotas)} {
    longest_ = std::max(items.min, static_cast<std::uint32_t>(facts.listed_items()));
    for (const Quota& quota : quotas_) longest_ = std::max(longest_, quota.from);
    if (items.max != none) longest_ = items.max;
  }

  std::uint32_t build() {
    std::vector<Node>& nodes = builder_.grammar.nodes;
    const auto first = static_cast<std::uint32_t>(nodes.size());
    states_.intern(State(quotas_.size() + 1, 0));
    std::size_t links = 0;
    for (std::uint32_t id = 0; id < states_.size(); ++id) {
      const State state = states_.copy(id);
      Node node{.kind = Node::Kind::chain, .min = may_end(state) ? 0U : 1U};
      if (state.back() < items_.max) {
        State next = state;
        next.back() = std::min(state.back() + 1, longest_);
        add_links(node, state.back(), 0, facts_.of_item(state.back()), next);
      }
      for (Link& link : node.links) link.node += first;
      links += node.links.size();
      if (links > max_links || quotas_.size() > max_quotas)
        quotas_.front().place->refuse("cannot be enforced, as there are too many items to keep count of");
      nodes.push_back(std::move(node));
    }
    return first;
  }

 private:
  using State = std::vector<std::uint32_t>;

  bool may_end(const State& state) const {
    for (std::size_t i = 0; i < quotas_.size(); ++i) {
      if (state[i] < quotas_[i].count.min) return false;
    }
    return state.back() >= items_.min;
  }

  // For each way in which the item at `index` may count, or not, for the quotas from `which` on.
  void add_links(Node& node, std::uint32_t index, std::size_t which, Terms terms, State next) {
    builder_.budget.spend(20);
    if (which == std::min(quotas_.size(), max_quotas)) {
      if (builder_.reasoner.possible_types(terms) != 0)
        node.links.push_back({builder_.value(std::move(terms)), states_.intern(next)});
      return;
    }
    const Quota& quota = quotas_[which];
    const bool capped = quota.count.max != none;
    if (index >= quota.from && next[which] < (capped ? quota.count.max : quota.count.min)) {
      Terms counting = terms;
      counting.push_back(quota.item);
      State counted = next;
      ++counted[which];
      add_links(node, index, which + 1, std::move(counting), std::move(counted));
    }
    if (index >= quota.from && capped) terms.push_back(opposite(quota.item));
    add_links(node, index, which + 1, std::move(terms), std::move(next));
  }

  Builder& builder_;
  const Facts& facts_;
  Counts items_;
  std::vector<Quota> quotas_;
  std::uint32_t longest_ = 0;
  Interner<std::uint32_t> states_;
};

}  // namespace

void add_arrays(Builder& builder, const Facts& facts, Nodes& nodes) {
  const std::size_t listed = facts.listed_items();
  builder.budget.spend(listed * facts.schemas.size());
  std::vector<Quota> quotas = facts.all(&Schema::quotas);
  Counts items = facts.items;
  if (items.max == none && items.min < builder.options.max_array_length) {
    std::uint32_t needed = 0;
    for (const Quota& quota : quotas) needed = add_sizes(needed, add_sizes(quota.from, quota.count.min));
    items.max = std::max(builder.options.max_array_length, add_sizes(listed, needed));
  }
  if (const Json* keyword = first_place(facts, &Schema::not_unique))
    keyword->refuse("cannot be enforced in the negative");
  const Json* unique = first_place(facts, &Schema::unique);
  if (unique != nullptr && items.max > 1 &&
      (listed > 1 || builder.reasoner.possible_types(facts.of_item(1)) != 0)) {
    nodes.push_back(unique_node(builder, facts, items, *unique));
  } else if (!quotas.empty()) {
    nodes.push_back(ChainBuilder{builder, facts, items, std::move(quotas)}.build());
  } else {
    Node node{.kind = Node::Kind::array, .min = items.min, .max = items.max};
    for (std::size_t i = 0; i <= listed; ++i) node.items.push_back(builder.value(facts.of_item(i)));
    nodes.push_back(builder.add(std::move(node)));
  }
}

}  // namespace inferometer::enforcer
