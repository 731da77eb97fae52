#include "enforcer/rules/rule_machine.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "enforcer/grammar.hpp"
#include "enforcer/interner.hpp"
#include "enforcer/rules/parse_states.hpp"
#include "enforcer/spelling.hpp"

namespace inferometer::enforcer {
namespace {

class RuleMachine final : public ByteMachine {
 public:
  explicit RuleMachine(const RuleSet& rules) : rules_{rules}, states_{rules} {}

  Level start() override { return level_of(states_.start(), {}); }

  Level after(Level level, std::uint8_t byte) override {
    const State state = position(level).state;
    const Spelling before = position(level).part;
    const std::optional<Spelling> part = before.after(byte, false);
    if (!part) return none;
    if (before.form == Form::settled) return level_of(state, *part);
    if (byte < 0x80)
      return level_of(states_.after(state, [&](const Set& set) { return set.first_bytes[byte]; }), {});
    const Range range = part->padded(6U * part->left);
    if (part->left > 0) {
      // Not all that the bits allow are characters, where the two differ.
      const Range possible = part->utf8_range();
      const auto has = [&](Range codes, auto&& test) {
        return std::ranges::any_of(states_.items(state),
                                   [&](Item item) { return test(states_.set_of(item).share_of(codes)); });
      };
      if (!has(possible, [](Share share) { return share != Share::nothing; })) return none;
      if (possible != range || has(range, [](Share share) { return share == Share::some; }))
        return level_of(state, *part);
    }
    return level_of(states_.after(state, [&](const Set& set) { return set.share_of(range) == Share::all; }),
                    part->left > 0 ? Spelling{Form::settled, part->left} : Spelling{});
  }

  bool may_end(Level level) const override {
    const auto [state, part] = position(level);
    return part.left == 0 && states_.may_end(state);
  }

  std::uint32_t bytes_to_finish(Level level) override {
    distances_.resize(levels_.size(), none);
    if (distances_[level] != none) return distances_[level];
    const auto [state, part] = position(level);
    const bool is_unsettled = part.form == Form::utf8;
    std::uint32_t least = states_.may_end(state) && !is_unsettled ? 0 : none;
    for (Item item : states_.items(state)) {
      if (is_unsettled) {
        if (states_.set_of(item).share_of(part.utf8_range()) == Share::nothing) continue;
        item.place = rules_.places[item.place].next;
      }
      least = std::min(least, states_.bytes_to_finish(item));
    }
    return distances_[level] = add_sizes(least, part.left);
  }

  Bytes next_bytes(Level level) const override {
    const auto [state, part] = position(level);
    if (part.left > 0) return Bytes{~0ULL} << 0x80U;
    Bytes bytes;
    for (const Item item : states_.items(state)) bytes |= states_.set_of(item).first_bytes;
    return bytes;
  }

  Bytes alike_bytes(Level level) const override {
    const auto [state, part] = position(level);
    if (part.left > 0) return part.form == Form::settled ? Bytes{~1ULL} << 0x80U : Bytes{};
    Bytes bytes = next_bytes(level);
    for (const Item item : states_.items(state)) bytes &= states_.set_of(item).alike;
    return bytes;
  }

  // Follows only the items that take every plain character.
  PlainRun plain_run(Level level) override {
    constexpr std::uint32_t far_enough = 128;
    constexpr std::size_t affordable_steps = 20'000;
    auto [state, part] = position(level);
    if (part.left > 0) return {};
    const std::size_t last_step = states_.steps_taken() + affordable_steps;
    for (PlainRun run{0, true};; ++run.length) {
      if (run.length == far_enough || states_.steps_taken() > last_step) return {run.length, false};
      const PlainStep step = plain_step(state);
      run.exact &= step.exact;
      if (step.to == state) return {none, false};
      if (step.to == none) return run;
      state = step.to;
    }
  }

  std::size_t bytes_used() const override { return states_.bytes_used() + levels_.bytes(); }
  std::size_t steps_taken() const override { return states_.steps_taken(); }

 private:
  using Form = Spelling::Form;
  using Item = ParseStates::Item;
  using Set = RuleSet::Set;
  using Share = Set::Share;
  using State = ParseStates::State;

  // Within a character, the state is the one before it; or after it, once that is settled.
  struct Position {
    State state;
    Spelling part;
  };
  struct PlainStep {
    State to = none;
    bool exact = true, known = false;
  };

  Level level_of(State state, Spelling part) {
    if (state == none) return none;
    return levels_.intern(
        std::array<std::uint32_t, 4>{state, static_cast<std::uint32_t>(part.form), part.left, part.code});
  }

  Position position(Level level) const {
    const std::span<const std::uint32_t> saved = levels_[level];
    return {saved[0], {static_cast<Form>(saved[1]), static_cast<std::uint8_t>(saved[2]), saved[3]}};
  }

  PlainStep plain_step(State state) {
    if (state >= plain_steps_.size()) plain_steps_.resize(std::size_t{2} * state + 1);
    if (plain_steps_[state].known) return plain_steps_[state];
    PlainStep step{.known = true};
    step.to = states_.after(state, [&](const Set& set) {
      step.exact &= set.plain != Share::some;
      return set.plain == Share::all;
    });
    return plain_steps_[state] = step;
  }

  const RuleSet& rules_;
  ParseStates states_;
  Interner<std::uint32_t> levels_;
  std::vector<std::uint32_t> distances_;  // By level; `none` until asked for.
  std::vector<PlainStep> plain_steps_;    // By state.
};

}  // namespace

std::unique_ptr<ByteMachine> make_rule_machine(const RuleSet& rules) {
  return std::make_unique<RuleMachine>(rules);
}

}  // namespace inferometer::enforcer
