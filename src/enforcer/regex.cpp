#include "enforcer/regex.hpp"

#include <algorithm>
#include <utility>

#include "enforcer/interner.hpp"

namespace inferometer::enforcer {
namespace {

// Thompson's construction, then the subset construction.
class RegexCompiler {
 public:
  RegexCompiler(const Expression& expression, Match match, const Characters& alphabet, Budget& budget)
      : budget_{budget} {
    std::uint32_t start = add({Expression::Kind::sequence});
    if (match == Match::anywhere) start = tail_ = any_then(start, alphabet);
    start = build(expression, start);
    if (match == Match::anywhere) start = any_then(start, alphabet);
    visits_.resize(2 * steps_.size());
    close({start}, true);
  }

  Automaton determinize() {
    Automaton result;
    while (result.size() < subsets_.size()) {
      std::vector<std::uint32_t> members = subsets_.copy(result.size());
      const bool accepts = !members.empty() && members.front() == accept;
      result.add_state(accepts);
      add_edges(std::span{members}.subspan(accepts ? 1 : 0), result);
    }
    return result;
  }

 private:
  static constexpr std::uint32_t accept = 0;

  struct Step {
    Expression::Kind kind;  // `either` goes on to both `next` and `other`.
    std::uint32_t next = none, other = none;
    const Characters* characters = nullptr;
  };

  std::uint32_t add(Step step) {
    if (steps_.size() == 4 * max_states)
      refuse_over_limit("the regex, written out,", 4 * max_states, "parts");
    steps_.push_back(step);
    return static_cast<std::uint32_t>(steps_.size() - 1);
  }

  std::uint32_t any_then(std::uint32_t next, const Characters& alphabet) {
    const std::uint32_t loop = add({Expression::Kind::either, next});
    const std::uint32_t body = add({Expression::Kind::character, loop, none, &alphabet});
    steps_[loop].other = body;
    return loop;
  }

  // Returns the step that matches `expression` and goes on to `next`.
  std::uint32_t build(const Expression& expression, std::uint32_t next) {
    budget_.spend(2);
    const std::vector<Expression>& parts = expression.parts;
    if (expression.kind == Expression::Kind::repeat) return build_repeat(expression, next);
    if (expression.kind == Expression::Kind::sequence) {
      for (std::size_t i = parts.size(); i-- > 0;) next = build(parts[i], next);
      return next;
    }
    if (expression.kind != Expression::Kind::either)
      return add({expression.kind, next, none, &expression.characters});
    std::uint32_t start = build(parts.front(), next);
    for (const Expression& part : std::span{parts}.subspan(1))
      start = add({Expression::Kind::either, build(part, next), start});
    return start;
  }

  std::uint32_t build_repeat(const Expression& repeat, std::uint32_t next) {
    std::uint32_t start = next;
    if (repeat.max == none) {
      start = add({Expression::Kind::either, next});
      const std::uint32_t body = build(repeat.parts.front(), start);
      steps_[start].other = body;
    } else {
      for (std::uint32_t i = repeat.min; i < repeat.max; ++i) {
        start = add({Expression::Kind::either, next, build(repeat.parts.front(), start)});
      }
    }
    for (std::uint32_t i = 0; i < repeat.min; ++i) start = build(repeat.parts.front(), start);
    return start;
  }

  // The subset of steps that can be reached from `from` without reading.
  std::uint32_t close(const std::vector<std::uint32_t>& from, bool at_start) {
    ++visit_;
    found_.clear();
    for (const std::uint32_t id : from) pending_.emplace_back(id, false);
    while (!pending_.empty()) {
      const auto [id, ended] = pending_.back();
      pending_.pop_back();
      budget_.spend(2);
      if (std::exchange(visits_[2 * id + (ended ? 1 : 0)], visit_) == visit_) continue;
      const Step& step = steps_[id];
      if (id == accept || (step.kind == Expression::Kind::character && !ended)) found_.push_back(id);
      if (step.kind == Expression::Kind::either)
        pending_.insert(pending_.end(), {{step.next, ended}, {step.other, ended}});
      if (step.kind == Expression::Kind::start && at_start) pending_.emplace_back(step.next, ended);
      if (step.kind == Expression::Kind::end) pending_.emplace_back(step.next, true);
    }
    // Once a search has found a match, the other attempts would only multiply the states.
    if (tail_ != none && visits_[std::size_t{2} * tail_] == visit_) found_ = {accept, steps_[tail_].other};
    sort_unique(found_);
    return subsets_.intern(found_);
  }

  void add_edges(std::span<const std::uint32_t> members, Automaton& result) {
    std::vector<char32_t> cuts;
    for (const std::uint32_t id : members) {
      budget_.spend(4 * steps_[id].characters->size());
      for (const Range range : *steps_[id].characters) cuts.insert(cuts.end(), {range.first, range.last + 1});
    }
    sort_unique(cuts);
    budget_.spend(20 + 4 * cuts.size());
    std::vector<std::vector<std::uint32_t>> targets(cuts.size());
    for (const std::uint32_t id : members) {
      for (const Range range : *steps_[id].characters) {
        auto cut = static_cast<std::size_t>(std::ranges::lower_bound(cuts, range.first) - cuts.begin());
        for (; cuts[cut] <= range.last; ++cut) {
          budget_.spend(1);
          targets[cut].push_back(steps_[id].next);
        }
      }
    }
    const std::vector<std::uint32_t>* last_closed = nullptr;
    std::uint32_t to = none;
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
      if (targets[cut].empty()) continue;
      if (!last_closed || *last_closed != targets[cut]) to = close(targets[cut], false);
      last_closed = &targets[cut];
      result.add_edge({cuts[cut], cuts[cut + 1] - 1, to});
    }
  }

  Budget& budget_;
  std::vector<Step> steps_;
  std::uint32_t tail_ = none;  // Where a search goes on after its match.
  Interner<std::uint32_t> subsets_;
  std::vector<std::uint32_t> visits_, found_;
  std::vector<std::pair<std::uint32_t, bool>> pending_;  // With whether a "$" was passed.
  std::uint32_t visit_ = 0;
};

}  // namespace

Automaton compile_regex(std::string_view pattern, Match match, const Characters& alphabet, Budget& budget,
                        Dialects dialects) {
  std::vector<LookAhead> look_aheads;
  const Expression expression = parse_regex(pattern, alphabet, budget, dialects, &look_aheads);
  Automaton result = RegexCompiler{expression, match, alphabet, budget}.determinize();
  const Characters any = all_but({});
  for (const LookAhead& look_ahead : look_aheads) {
    const Automaton seen = RegexCompiler{look_ahead.expression, Match::anywhere, any, budget}.determinize();
    result = both(result, look_ahead.negated ? all_but(seen, any, budget) : seen, budget);
  }
  return result;
}

}  // namespace inferometer::enforcer
