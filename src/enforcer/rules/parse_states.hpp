#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <unordered_set>
#include <vector>

#include "enforcer/interner.hpp"
#include "enforcer/rules/rule_set.hpp"

namespace inferometer::enforcer {

// The sets of Earley's parser, without their positions in the text, so that equal ones are recognised. In
// place of an origin, an item has a context: the places to go on in when its rule ends. A family of rules
// shares one context, which keeps left recursion out of it, and a call at the end of a rule takes over that
// rule's context, which keeps right recursion from deepening it.
class ParseStates {
 public:
  using State = std::uint32_t;
  struct Item {
    std::uint32_t place, context;

    auto operator<=>(const Item&) const = default;
    std::uint64_t hash() const { return std::uint64_t{place} << 32U | context; }
  };

  explicit ParseStates(const RuleSet& rules);

  State start();
  // After a character of the sets for which `takes(set)` holds; `none` if there are none. Throws Error if
  // that is too much work.
  State after(State state, auto&& takes) {
    kernel_.clear();
    steps_ += items(state).size();
    for (const Item item : items(state)) {
      if (takes(set_of(item))) kernel_.push_back({rules_.places[item.place].next, item.context});
    }
    return kernel_.empty() ? none : state_of_kernel();
  }

  // Each is at a character.
  std::span<const Item> items(State state) const {
    return states_[state].first(states_[state].size() - (may_end(state) ? 1 : 0));
  }
  const RuleSet::Set& set_of(Item item) const { return rules_.sets[rules_.places[item.place].other]; }
  bool may_end(State state) const { return states_[state].back().place == none; }
  std::uint32_t bytes_to_finish(Item item) const;

  std::size_t bytes_used() const;
  std::size_t steps_taken() const { return steps_; }

 private:
  struct Return {
    std::uint32_t rule;  // Whose end leads to `to`.
    Item to;             // Its place is `none` at the end of the output.

    auto operator<=>(const Return&) const = default;
    std::uint64_t hash() const { return to.hash() * 0xBF58476D1CE4E5B9 + rule; }
  };
  struct Visit {
    std::uint64_t pass = 0;
    std::uint32_t context = 0;
  };

  State state_of_kernel();
  void follow(bool is_new_family);
  void complete(std::uint32_t rule, std::uint32_t context);
  void call(std::uint32_t rule, Item to);
  void begin_family();
  std::uint32_t context_of_returns();
  bool is_first_visit(Item item);
  void spend(std::size_t steps);

  const RuleSet& rules_;
  Interner<Item> states_, kernels_;
  std::vector<State> by_kernel_;
  Interner<Return> contexts_;
  // For each context and each rule of its family, the fewest bytes after that rule's end.
  std::vector<std::uint32_t> distances_;
  std::vector<std::size_t> first_distance_;
  std::size_t steps_ = 0, steps_before_ = 0;

  std::vector<Item> kernel_, pending_, found_;
  std::vector<Return> returns_;
  std::vector<std::pair<std::uint32_t, Return>> calls_;  // A heap, with the latest family on top.
  std::vector<Visit> visits_;                            // By place.
  std::unordered_set<std::uint64_t> more_visits_;
  std::uint64_t pass_ = 0;
};

}  // namespace inferometer::enforcer
