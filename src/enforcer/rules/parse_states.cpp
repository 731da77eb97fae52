#include "enforcer/rules/parse_states.hpp"

#include <algorithm>
#include <utility>

#include "enforcer/grammar.hpp"

namespace inferometer::enforcer {
namespace {

// Beyond those that a grammar of its size may need with only one reading.
constexpr std::size_t max_steps_per_character = 500'000;

}  // namespace

ParseStates::ParseStates(const RuleSet& rules) : rules_{rules}, visits_(rules.places.size()) {}

ParseStates::State ParseStates::start() {
  steps_before_ = steps_;
  returns_ = {{0, {none, none}}};
  kernel_ = {{rules_.rules.front().start, context_of_returns()}};
  return state_of_kernel();
}

ParseStates::State ParseStates::state_of_kernel() {
  sort_unique(kernel_);
  const std::uint32_t kernel = kernels_.intern(kernel_);
  by_kernel_.resize(kernels_.size(), none);
  if (by_kernel_[kernel] != none) return by_kernel_[kernel];
  steps_before_ = steps_;
  found_.clear();
  calls_.clear();
  pending_ = kernel_;
  follow(false);
  while (!calls_.empty()) begin_family();
  sort_unique(found_);
  return by_kernel_[kernel] = states_.intern(found_);
}

// Goes from the pending items to all that they reach without reading, but not into the rules that they call.
void ParseStates::follow(bool is_new_family) {
  using Kind = RuleSet::Place::Kind;
  ++pass_;
  if (!more_visits_.empty()) more_visits_ = {};
  while (!pending_.empty()) {
    const Item item = pending_.back();
    pending_.pop_back();
    spend(1);
    if (item.place == none) {
      found_.push_back(item);
      continue;
    }
    const RuleSet::Place& place = rules_.places[item.place];
    if (place.rest == none || !is_first_visit(item)) continue;
    const Item next{place.next, item.context};
    if (place.kind == Kind::character) {
      found_.push_back(item);
    } else if (place.kind == Kind::fork) {
      pending_.push_back(next);
      pending_.push_back({place.other, item.context});
    } else if (place.kind == Kind::call) {
      if (!is_new_family || rules_.rules[place.other].family != rules_.rules[place.rule].family)
        call(place.other, next);
      if (rules_.can_be_empty(place.other)) pending_.push_back(next);
    } else if (!is_new_family) {  // The caller of an empty rule has gone on already.
      complete(place.rule, item.context);
    }
  }
}

bool ParseStates::is_first_visit(Item item) {
  Visit& visit = visits_[item.place];
  if (visit.pass == pass_) return visit.context != item.context && more_visits_.insert(item.hash()).second;
  visit = {pass_, item.context};
  return true;
}

void ParseStates::complete(std::uint32_t rule, std::uint32_t context) {
  const std::span<const Return> returns = contexts_[context];
  for (auto found = std::ranges::lower_bound(returns, rule, {}, &Return::rule);
       found != returns.end() && found->rule == rule; ++found)
    pending_.push_back(found->to);
  for (const std::uint32_t place : rules_.rules[rule].left_returns) pending_.push_back({place, context});
}

void ParseStates::call(std::uint32_t rule, Item to) {
  const auto add = [&](Item item) {
    spend(1);
    calls_.emplace_back(rules_.rules[rule].family, Return{rule, item});
    std::ranges::push_heap(calls_, {}, &std::pair<std::uint32_t, Return>::first);
  };
  const RuleSet::Place& place = rules_.places[to.place];
  const std::span<const Return> outer = contexts_[to.context];
  // In `e ::= e "+" e`, whatever could lengthen the whole can lengthen the last part instead.
  const bool calls_itself = place.rule == rule && outer.front().rule == rule && outer.back().rule == rule;
  if (place.kind == RuleSet::Place::Kind::end &&
      (calls_itself || rules_.rules[place.rule].left_returns.empty())) {
    for (const Return& found : outer) add(found.to);
  } else {
    add(to);
  }
}

// The latest family goes first, since no other that is waiting can call it.
void ParseStates::begin_family() {
  const std::uint32_t family = calls_.front().first;
  returns_.clear();
  while (!calls_.empty() && calls_.front().first == family) {
    returns_.push_back(calls_.front().second);
    std::ranges::pop_heap(calls_, {}, &std::pair<std::uint32_t, Return>::first);
    calls_.pop_back();
  }
  sort_unique(returns_);
  const std::uint32_t context = context_of_returns();
  for (const std::uint32_t rule : rules_.families[family])
    pending_.push_back({rules_.rules[rule].start, context});
  follow(true);
}

std::uint32_t ParseStates::context_of_returns() {
  const std::uint32_t context = contexts_.intern(returns_);
  first_distance_.resize(contexts_.size(), none);
  if (first_distance_[context] != none) return context;
  const std::vector<std::uint32_t>& family = rules_.families[rules_.rules[returns_.front().rule].family];
  const std::size_t first = distances_.size();
  distances_.resize(first + family.size(), none);
  const auto distance = [&](std::uint32_t rule) -> std::uint32_t& {
    return distances_[first + rules_.rules[rule].index_in_family];
  };
  const auto lower = [&](std::uint32_t rule, std::uint32_t bytes) {
    return bytes < std::exchange(distance(rule), std::min(distance(rule), bytes));
  };
  for (const Return& found : returns_) lower(found.rule, bytes_to_finish(found.to));
  for (bool changed = true; std::exchange(changed, false);) {
    for (const std::uint32_t rule : family) {
      for (const std::uint32_t id : rules_.rules[rule].left_returns) {
        spend(1);
        const RuleSet::Place& place = rules_.places[id];
        changed |= lower(rule, add_sizes(place.rest, distance(place.rule)));
      }
    }
  }
  first_distance_[context] = first;
  return context;
}

std::uint32_t ParseStates::bytes_to_finish(Item item) const {
  if (item.place == none) return 0;
  const RuleSet::Place& place = rules_.places[item.place];
  return add_sizes(place.rest,
                   distances_[first_distance_[item.context] + rules_.rules[place.rule].index_in_family]);
}

void ParseStates::spend(std::size_t steps) {
  steps_ += steps;
  if (steps_ - steps_before_ > max_steps_per_character + 4 * rules_.places.size())
    refuse_over_limit("the grammar is so ambiguous that one character", max_steps_per_character, "steps");
}

std::size_t ParseStates::bytes_used() const {
  return states_.bytes() + kernels_.bytes() + contexts_.bytes() + 4 * distances_.size();
}

}  // namespace inferometer::enforcer
