#include "enforcer/automaton.hpp"

#include <algorithm>
#include <array>

#include "enforcer/interner.hpp"

namespace inferometer::enforcer {

void Automaton::add_state(bool accepts) {
  if (size() == max_states) refuse_over_limit("the automaton for one text or number", max_states, "states");
  accepts_.push_back(accepts ? 1 : 0);
  starts_.push_back(starts_.back());
}

void Automaton::add_edge(Edge edge) {
  if (!edges(size() - 1).empty() && edges_.back().to == edge.to && edges_.back().last + 1 == edge.first) {
    edges_.back().last = edge.last;
    return;
  }
  edges_.push_back(edge);
  ++starts_.back();
}

std::span<const Edge> Automaton::edges_from(std::uint32_t state, char32_t code) const {
  const std::span<const Edge> all = edges(state);
  return {std::ranges::lower_bound(all, code, {}, &Edge::last), all.end()};
}

bool Automaton::matches(std::u32string_view text) const {
  std::uint32_t state = 0;
  for (const char32_t code : text) {
    const std::span<const Edge> found = edges_from(state, code);
    if (found.empty() || found.front().first > code) return false;
    state = found.front().to;
  }
  return accepts(state);
}

bool Automaton::matches_nothing() const {
  std::vector<bool> seen(size());
  for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
    const std::uint32_t state = pending.back();
    pending.pop_back();
    if (accepts(state)) return false;
    for (const Edge& edge : edges(state)) {
      if (!seen[edge.to]) pending.push_back(edge.to);
      seen[edge.to] = true;
    }
  }
  return true;
}

Automaton one_of(std::vector<std::u32string> texts, Budget& budget) {
  sort_unique(texts);
  struct Branch {
    std::size_t begin, end, depth;  // The texts that share a prefix of this length.
  };
  std::vector<Branch> branches{{0, texts.size(), 0}};
  Automaton result;
  while (result.size() < branches.size()) {
    auto [begin, end, depth] = branches[result.size()];
    budget.spend(end - begin + 4);
    const bool accepts = begin < end && texts[begin].size() == depth;
    result.add_state(accepts);
    begin += accepts ? 1 : 0;
    while (begin < end) {
      const std::size_t first = begin;
      const char32_t code = texts[first][depth];
      while (begin < end && texts[begin][depth] == code) ++begin;
      result.add_edge({code, code, static_cast<std::uint32_t>(branches.size())});
      branches.push_back({first, begin, depth + 1});
    }
  }
  return result;
}

Automaton at_least(std::uint32_t length, const Characters& alphabet, Budget& budget) {
  Automaton result;
  for (std::uint32_t state = 0; state <= length; ++state) {
    budget.spend(alphabet.size());
    result.add_state(state == length);
    for (const Range range : alphabet)
      result.add_edge({range.first, range.last, std::min(state + 1, length)});
  }
  return result;
}

Automaton at_most(std::uint32_t length, Budget& budget) {
  const Characters any = all_but({});
  Automaton result;
  for (std::uint32_t state = 0; state <= length; ++state) {
    budget.spend(any.size());
    result.add_state(true);
    if (state == length) break;
    for (const Range range : any) result.add_edge({range.first, range.last, state + 1});
  }
  return result;
}

Automaton both(const Automaton& a, const Automaton& b, Budget& budget) {
  Interner<std::uint32_t> pairs;
  pairs.intern(std::array{0U, 0U});
  Automaton result;
  while (result.size() < pairs.size()) {
    const std::uint32_t in_a = pairs[result.size()][0];
    const std::uint32_t in_b = pairs[result.size()][1];
    result.add_state(a.accepts(in_a) && b.accepts(in_b));
    budget.spend(4 * (1 + a.edges(in_a).size() + b.edges(in_b).size()));
    for (const Edge& x : a.edges(in_a)) {
      for (const Edge& y : b.edges_from(in_b, x.first)) {
        if (y.first > x.last) break;
        result.add_edge(
            {std::max(x.first, y.first), std::min(x.last, y.last), pairs.intern(std::array{x.to, y.to})});
      }
    }
  }
  return result;
}

Automaton all_but(const Automaton& automaton, const Characters& alphabet, Budget& budget) {
  const std::uint32_t outside = automaton.size();
  Automaton result;
  for (std::uint32_t state = 0; state <= outside; ++state) {
    result.add_state(state == outside || !automaton.accepts(state));
    char32_t next = 0;
    for (const Edge& edge : state == outside ? std::span<const Edge>{} : automaton.edges(state)) {
      if (edge.first > next) result.add_edge({next, edge.first - 1, outside});
      result.add_edge(edge);
      next = edge.last + 1;
    }
    if (next <= last_code) result.add_edge({next, last_code, outside});
  }
  return both(result, at_least(0, alphabet, budget), budget);
}

Automaton either(const Automaton& a, const Automaton& b, Budget& budget) {
  const Characters any = all_but({});
  return all_but(both(all_but(a, any, budget), all_but(b, any, budget), budget), any, budget);
}

// A tree of the texts, and after it a copy of `automaton` for whatever strays from them.
Automaton without(const Automaton& automaton, std::vector<std::u32string> texts, Budget& budget) {
  const Automaton tree = one_of(std::move(texts), budget);
  std::vector<std::uint32_t> twins(tree.size(), none);  // Where `automaton` is at each state of the tree.
  twins[0] = 0;
  Automaton result;
  for (std::uint32_t state = 0; state < tree.size(); ++state) {
    const std::uint32_t twin = twins[state];
    result.add_state(twin != none && automaton.accepts(twin) && !tree.accepts(state));
    if (twin == none) continue;
    budget.spend(automaton.edges(twin).size());
    for (const Edge& edge : automaton.edges(twin)) {
      char32_t next = edge.first;
      for (const Edge& branch : tree.edges_from(state, edge.first)) {
        if (branch.first > edge.last) break;
        if (branch.first > next) result.add_edge({next, branch.first - 1, tree.size() + edge.to});
        result.add_edge(branch);
        twins[branch.to] = edge.to;
        next = branch.last + 1;
      }
      if (next <= edge.last) result.add_edge({next, edge.last, tree.size() + edge.to});
    }
  }
  budget.spend(automaton.edge_count());
  for (std::uint32_t state = 0; state < automaton.size(); ++state) {
    result.add_state(automaton.accepts(state));
    for (const Edge& edge : automaton.edges(state))
      result.add_edge({edge.first, edge.last, tree.size() + edge.to});
  }
  return result;
}

}  // namespace inferometer::enforcer
