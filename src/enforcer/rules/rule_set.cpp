#include "enforcer/rules/rule_set.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "enforcer/grammar.hpp"
#include "enforcer/rules/notation.hpp"
#include "enforcer/spelling.hpp"

namespace inferometer::enforcer {
namespace {

using Place = RuleSet::Place;

// As vLLM tells them apart.
bool is_lark(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (line.find("::=") < std::min(line.find('#'), line.find("//"))) return false;
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return true;
}

RuleSet::Set set_of(std::span<const std::uint32_t> ends) {
  using Share = RuleSet::Set::Share;
  const auto first_byte = [](char32_t code) {
    std::string bytes;
    append_utf8(bytes, code);
    return static_cast<std::uint8_t>(bytes.front());
  };
  RuleSet::Set set;
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    set.characters.push_back({ends[i], ends[i + 1]});
    for (std::size_t byte = first_byte(ends[i]), last = first_byte(ends[i + 1]); byte <= last; ++byte) {
      if (byte < 0x80 || byte >= 0xC2) set.first_bytes.set(byte);
    }
  }
  set.alike = ~(set.first_bytes ^ set.first_bytes << 1U) & Bytes{}.set() >> 129U << 1U;
  const auto mark_alike = [&](std::size_t first, std::size_t last, Range codes) {
    if (set.share_of(codes) == Share::some) return;
    for (std::size_t byte = first + 1; byte <= last; ++byte) set.alike.set(byte);
  };
  mark_alike(0xC3, 0xDF, {0xC0, 0x7FF});
  mark_alike(0xE3, 0xEC, {0x3000, 0xCFFF});
  set.plain = set.share_of(plain_characters.front());
  for (const Range range : plain_characters) {
    if (set.share_of(range) != set.plain) set.plain = Share::some;
  }
  return set;
}

class NetworkBuilder {
 public:
  NetworkBuilder(const Definitions& definitions, RuleSet& result) : result_{result} {
    for (const Term& body : definitions.rules) bodies_.push_back(&body);
    for (; rule_ < bodies_.size(); ++rule_)
      result_.rules.push_back({build(*bodies_[rule_], add(Place::Kind::end, none, none))});
  }

 private:
  std::uint32_t add(Place::Kind kind, std::uint32_t next, std::uint32_t other) {
    if (result_.places.size() == 2 * max_grammar_parts)
      refuse_over_limit("the grammar, with its repeats written out,", 2 * max_grammar_parts, "parts");
    result_.places.push_back({kind, rule_, next, other});
    return static_cast<std::uint32_t>(result_.places.size() - 1);
  }

  // Returns the place that matches `term` and goes on to `next`.
  std::uint32_t build(const Term& term, std::uint32_t next) {
    if (term.kind == Term::Kind::character) return add(Place::Kind::character, next, term.id);
    if (term.kind == Term::Kind::call) return build_call(term.id, next);
    if (term.kind == Term::Kind::repeat) return build_repeat(term, next);
    if (term.kind == Term::Kind::sequence) {
      for (std::size_t i = term.parts.size(); i-- > 0;) next = build(term.parts[i], next);
      return next;
    }
    std::uint32_t start = build(term.parts.front(), next);
    for (const Term& part : std::span{term.parts}.subspan(1))
      start = add(Place::Kind::fork, build(part, next), start);
    return start;
  }

  std::uint32_t build_call(std::uint32_t rule, std::uint32_t next) {
    const Term& body = *bodies_[rule];
    const bool is_trivial = body.kind != Term::Kind::call && body.parts.empty();
    return is_trivial ? build(body, next) : add(Place::Kind::call, next, rule);
  }

  std::uint32_t build_repeat(const Term& repeat, std::uint32_t next) {
    const Term* part = &repeat.parts.front();
    if (part->kind == Term::Kind::sequence && part->parts.empty()) return next;
    // Copies call one rule, so that nested counts add up, and do not multiply.
    Term shared{Term::Kind::call, static_cast<std::uint32_t>(bodies_.size())};
    if (!part->parts.empty() && (repeat.max == none ? repeat.min : repeat.max) > 1)
      bodies_.push_back(std::exchange(part, &shared));
    std::uint32_t start = next;
    std::uint32_t owed = repeat.min;
    if (repeat.max == none) {
      const std::uint32_t loop = add(Place::Kind::fork, next, none);
      const std::uint32_t body = build(*part, loop);
      result_.places[loop].other = body;
      start = owed > 0 ? body : loop;
      owed -= owed > 0 ? 1 : 0;
    } else {
      for (std::uint32_t i = repeat.min; i < repeat.max; ++i)
        start = add(Place::Kind::fork, next, build(*part, start));
    }
    for (; owed > 0; --owed) {
      const std::uint32_t after = std::exchange(start, build(*part, start));
      if (start == after) break;
    }
    return start;
  }

  RuleSet& result_;
  std::vector<const Term*> bodies_;
  std::uint32_t rule_ = 0;
};

// The place that this one leads to besides its `next`, if any.
std::uint32_t second_of(const RuleSet& set, const Place& place) {
  if (place.kind == Place::Kind::call) return set.rules[place.other].start;
  return place.kind == Place::Kind::fork ? place.other : none;
}

std::uint32_t rest_so_far(const RuleSet& set, const Place& place) {
  const std::uint32_t after = set.places[place.next].rest;
  if (place.kind == Place::Kind::fork) return std::min(after, set.places[place.other].rest);
  if (place.kind == Place::Kind::call) return add_sizes(after, set.places[second_of(set, place)].rest);
  const Characters& characters = set.sets[place.other].characters;
  return characters.empty() ? none : add_sizes(after, fewest_bytes(characters.front(), false));
}

// Knuth's extension of Dijkstra's algorithm to grammars.
void measure_places(RuleSet& set) {
  std::vector<Place>& places = set.places;
  // Linked lists of the places that depend on each; a link is twice the place, or that and one.
  std::vector<std::uint32_t> first_user(places.size(), none);
  std::vector<std::uint32_t> next_user(2 * places.size());
  using Found = std::pair<std::uint32_t, std::uint32_t>;
  std::priority_queue<Found, std::vector<Found>, std::greater<>> nearest;
  for (std::uint32_t id = 0; id < places.size(); ++id) {
    if (places[id].kind == Place::Kind::end) nearest.emplace(0, id);
    std::uint32_t link = 2 * id;
    for (const std::uint32_t used : {places[id].next, second_of(set, places[id])}) {
      if (used != none) next_user[link] = std::exchange(first_user[used], link);
      ++link;
    }
  }
  while (!nearest.empty()) {
    const auto [rest, id] = nearest.top();
    nearest.pop();
    if (places[id].rest != none) continue;
    places[id].rest = rest;
    for (std::uint32_t link = first_user[id]; link != none; link = next_user[link]) {
      if (const std::uint32_t found = rest_so_far(set, places[link / 2]); found != none)
        nearest.emplace(found, link / 2);
    }
  }
}

// For each rule, the places of the calls that it can make before it reads anything.
using LeftCalls = std::vector<std::vector<std::uint32_t>>;

LeftCalls find_left_calls(const RuleSet& set) {
  LeftCalls calls(set.rules.size());
  std::vector<bool> seen(set.places.size());
  std::vector<std::uint32_t> pending;
  pending.reserve(set.rules.size());
  for (const RuleSet::Rule& rule : set.rules) pending.push_back(rule.start);
  while (!pending.empty()) {
    const std::uint32_t id = pending.back();
    pending.pop_back();
    const Place& place = set.places[id];
    if (seen[id] || place.rest == none) continue;
    seen[id] = true;
    if (place.kind == Place::Kind::fork) pending.insert(pending.end(), {place.next, place.other});
    if (place.kind != Place::Kind::call) continue;
    calls[place.rule].push_back(id);
    if (set.can_be_empty(place.other)) pending.push_back(place.next);
  }
  return calls;
}

void add_family(RuleSet& set, std::span<const std::uint32_t> members) {
  for (std::uint32_t i = 0; i < members.size(); ++i) {
    set.rules[members[i]].family = static_cast<std::uint32_t>(set.families.size());
    set.rules[members[i]].index_in_family = i;
  }
  set.families.emplace_back(members.begin(), members.end());
}

// Tarjan's strongly connected components, with a stack of its own, since rules may chain to any depth.
void find_families(RuleSet& set, const LeftCalls& calls) {
  struct Visit {
    std::uint32_t rule;
    std::size_t position;  // In `open`.
    std::size_t calls_done = 0;
  };
  std::vector<Visit> path;
  std::vector<std::uint32_t> open;
  std::vector<std::size_t> lowest(set.rules.size(), none);
  const auto enter = [&](std::uint32_t rule) {
    path.push_back({rule, lowest[rule] = open.size()});
    open.push_back(rule);
  };
  for (std::uint32_t first = 0; first < set.rules.size(); ++first) {
    if (lowest[first] == none) enter(first);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.calls_done < calls[visit.rule].size()) {
        const std::uint32_t called = set.places[calls[visit.rule][visit.calls_done]].other;
        if (lowest[called] == none) {
          enter(called);
          continue;
        }
        if (set.rules[called].family == none)
          lowest[visit.rule] = std::min(lowest[visit.rule], lowest[called]);
        ++visit.calls_done;
        continue;
      }
      if (lowest[visit.rule] == visit.position) {
        add_family(set, std::span{open}.subspan(visit.position));
        open.resize(visit.position);
      }
      path.pop_back();
    }
  }
}

void find_left_returns(RuleSet& set, const LeftCalls& calls) {
  for (const std::vector<std::uint32_t>& of_rule : calls) {
    for (const std::uint32_t id : of_rule) {
      const Place& call = set.places[id];
      RuleSet::Rule& called = set.rules[call.other];
      if (called.family == set.rules[call.rule].family) called.left_returns.push_back(call.next);
    }
  }
}

}  // namespace

RuleSet::Set::Share RuleSet::Set::share_of(Range range) const {
  const auto found = std::ranges::lower_bound(characters, range.first, {}, &Range::last);
  if (found == characters.end() || found->first > range.last) return Share::nothing;
  return found->first <= range.first && range.last <= found->last ? Share::all : Share::some;
}

RuleSet::RuleSet(std::string_view text) {
  if (text.size() > max_source_bytes) refuse_over_limit("the grammar", max_source_bytes, "bytes");
  source = text;
  Budget budget;
  const Definitions definitions = is_lark(text) ? read_lark(text, budget) : read_ebnf(text, budget);
  for (std::uint32_t id = 0; id < definitions.sets.size(); ++id) sets.push_back(set_of(definitions.sets[id]));
  const NetworkBuilder builder{definitions, *this};
  measure_places(*this);
  const std::uint32_t shortest = places[rules.front().start].rest;
  if (shortest == none)
    throw Error{"no output fits the grammar; give each recursive rule an alternative that ends"};
  if (shortest > max_shortest_output)
    refuse_over_limit("the shortest output that fits", max_shortest_output, "bytes");
  const LeftCalls calls = find_left_calls(*this);
  find_families(*this, calls);
  find_left_returns(*this, calls);
}

}  // namespace inferometer::enforcer
