#include "enforcer/grammar.hpp"

#include <map>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "enforcer/spelling.hpp"
#include "enforcer/tally.hpp"

namespace inferometer::enforcer {
namespace {

// The edges, arranged by where they lead.
class Arrivals {
 public:
  explicit Arrivals(const Automaton& automaton)
      : starts_(automaton.size() + 1), edges_(automaton.edge_count()) {
    for (std::uint32_t state = 0; state < automaton.size(); ++state) {
      for (const Edge& edge : automaton.edges(state)) ++starts_[edge.to];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::uint32_t state = 0; state < automaton.size(); ++state) {
      for (const Edge& edge : automaton.edges(state))
        edges_[--starts_[edge.to]] = {edge.first, edge.last, state};
    }
  }

  // In these, `to` is where the edge comes from.
  std::span<const Edge> at(std::uint32_t state) const {
    return std::span{edges_}.subspan(starts_[state], starts_[state + 1] - starts_[state]);
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<Edge> edges_;
};

void measure_distances(Lexeme& lexeme, const Arrivals& arrivals) {
  std::vector<std::uint32_t> queue;
  for (std::uint32_t state = 0; state < lexeme.automaton.size(); ++state) {
    if (!lexeme.automaton.accepts(state)) continue;
    lexeme.outlooks[state] = {0, 0};
    queue.push_back(state);
  }
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const Lexeme::Outlook here = lexeme.outlooks[queue[i]];
    lexeme.farthest = here.characters;
    for (const Edge& edge : arrivals.at(queue[i])) {
      Lexeme::Outlook& before = lexeme.outlooks[edge.to];
      if (before.characters == none) queue.push_back(edge.to);
      if (before.characters <= here.characters) continue;
      before.characters = here.characters + 1;
      before.bytes =
          std::min(before.bytes, here.bytes + fewest_bytes({edge.first, edge.last}, lexeme.quoted));
    }
  }
}

bool takes_all_of(const Lexeme& lexeme, std::uint32_t state, Range range) {
  for (const Edge& edge : lexeme.automaton.edges_from(state, range.first)) {
    if (edge.first > range.first || lexeme.outlooks[edge.to].characters == none) return false;
    if (edge.last >= range.last) return true;
    range.first = edge.last + 1;
  }
  return false;
}

void measure_plain_runs(Lexeme& lexeme, const Arrivals& arrivals) {
  std::vector<std::uint32_t> queue;
  for (std::uint32_t state = 0; state < lexeme.automaton.size(); ++state) {
    if (std::ranges::all_of(plain_characters,
                            [&](Range range) { return takes_all_of(lexeme, state, range); }))
      continue;
    lexeme.outlooks[state].plain = 0;
    queue.push_back(state);
  }
  for (std::size_t i = 0; i < queue.size(); ++i) {
    for (const Edge& edge : arrivals.at(queue[i])) {
      const auto overlaps = [&](Range range) { return range.first <= edge.last && edge.first <= range.last; };
      if (lexeme.outlooks[edge.to].plain != none || std::ranges::none_of(plain_characters, overlaps))
        continue;
      lexeme.outlooks[edge.to].plain = lexeme.outlooks[queue[i]].plain + 1;
      queue.push_back(edge.to);
    }
  }
}

bool is_endless(const Lexeme& lexeme) {
  const auto is_live = [&](std::uint32_t state) { return lexeme.outlooks[state].characters != none; };
  for (std::uint32_t state = 0; state < lexeme.automaton.size(); ++state) {
    if (is_live(state) && std::ranges::none_of(lexeme.automaton.edges(state), is_live, &Edge::to))
      return false;
  }
  return is_live(0);
}

// After n texts, one of the n + 1 shortest is new. The list stops when they run out, or pass the limit.
std::vector<std::uint32_t> distinct_sizes(const Lexeme& lexeme, std::uint32_t count, Budget& budget) {
  std::vector<std::uint32_t> sizes{0};
  std::uint32_t widest = 1;  // Bytes for a character.
  for (std::uint32_t state = 0; state < lexeme.automaton.size(); ++state) {
    for (const Edge& edge : lexeme.automaton.edges(state)) {
      if (!is_plain_ascii({edge.first, edge.last})) widest = 6;
    }
  }
  const auto is_done = [&] { return sizes.size() > count || sizes.back() > max_shortest_output; };
  std::map<std::uint32_t, std::uint64_t> ways{{0, 1}};  // To each state, by texts of one length.
  for (std::uint64_t size = lexeme.quoted ? 3 : 1; !ways.empty() && !is_done(); size += widest) {
    for (const auto& [state, texts] : std::exchange(ways, {})) {
      for (std::uint64_t i = 0; lexeme.automaton.accepts(state) && i < texts && !is_done(); ++i)
        sizes.push_back(add_sizes(sizes.back(), size));
      budget.spend(5 * lexeme.automaton.edges(state).size());
      for (const Edge& edge : lexeme.automaton.edges(state)) {
        if (lexeme.outlooks[edge.to].characters == none) continue;
        std::uint64_t& more = ways[edge.to];
        more = std::min<std::uint64_t>(more + texts * (edge.last - edge.first + 1), count);
      }
    }
  }
  budget.spend(sizes.size() + lexeme.automaton.edge_count());
  return sizes;
}

std::uint32_t shortest(const Grammar& grammar, const Node& node) {
  if (node.min > node.max) return none;
  if (node.kind == Node::Kind::document) return grammar.item(node, 0).size;
  if (node.kind == Node::Kind::array)
    return std::max(2U, add_sizes(1, grammar.size_of_items(node, 0, node.min)));
  if (node.kind == Node::Kind::chain) return node.min == 0 ? 2 : add_sizes(grammar.size_of_links(node), 1);
  if (node.kind != Node::Kind::text) {
    const Tally tally{grammar, node, {}};
    return std::max(2U, add_sizes(add_sizes(tally.size_of_required(), tally.size_of_fillers()), 1));
  }
  const Lexeme& lexeme = grammar.lexemes[node.lexeme];
  const Lexeme::Outlook start = lexeme.outlooks.front();
  if (start.characters > node.max) return none;
  return add_sizes(std::max(start.bytes, std::min(node.min, none - 1)), lexeme.quoted ? 2 : 0);
}

// One pass. Parts mostly come after what holds them, so it goes backwards.
bool shorten(Grammar& grammar, Budget& budget) {
  bool changed = false;
  const auto lower = [&](std::uint32_t& size, std::uint32_t found) {
    changed = changed || found < size;
    size = std::min(size, found);
  };
  for (std::size_t i = grammar.values.size(); i-- > 0;) {
    for (const std::uint32_t id : grammar.values[i].nodes) {
      Node& node = grammar.nodes[id];
      budget.spend(1 + node.members.size() + node.items.size());
      if (node.kind != Node::Kind::text) lower(node.size, shortest(grammar, node));
      lower(grammar.values[i].size, node.size);
    }
  }
  for (auto node = grammar.nodes.rbegin(); node != grammar.nodes.rend(); ++node) {
    budget.spend(1 + node->links.size());
    if (node->kind == Node::Kind::chain) lower(node->size, shortest(grammar, *node));
  }
  return changed;
}

}  // namespace

std::uint32_t Grammar::size_of_items(const Node& array, std::uint32_t begin, std::uint32_t end) const {
  if (array.distinct && begin < end) {
    const std::vector<std::uint32_t>& sizes = array.distinct_sizes;
    if (end < sizes.size()) return sizes[end] - sizes[begin];
    return sizes.back() > max_shortest_output ? sizes.back() : none;
  }
  std::uint32_t size = 0;
  for (; begin < end && begin + 1 < array.items.size(); ++begin)
    size = add_sizes(size, add_sizes(item(array, begin).size, 1));
  if (begin >= end) return size;
  const std::uint64_t each = add_sizes(item(array, begin).size, 1);
  return add_sizes(size, each == none ? none : std::min<std::uint64_t>(each * (end - begin), none - 1));
}

std::uint32_t Grammar::size_of(const Member& member) const {
  return add_sizes(add_sizes(nodes[member.key].size, values[member.value].size), 2);
}

std::uint32_t Grammar::size_of_links(const Node& chain) const {
  std::uint32_t least = none;
  for (const Link& link : chain.links) {
    const Node& rest = nodes[link.node];
    // The rest has a comma where its size counts an opening bracket.
    least = std::min(least,
                     add_sizes(values[link.value].size, rest.min == 0 && rest.size != none ? 1 : rest.size));
  }
  return least;
}

Grammar bare_text(Automaton automaton) {
  Grammar grammar;
  grammar.lexemes.push_back({std::move(automaton)});
  grammar.nodes.push_back({.lexeme = 0});
  return grammar;
}

void measure(Lexeme& lexeme) {
  const Arrivals arrivals{lexeme.automaton};
  lexeme.outlooks.assign(lexeme.automaton.size(), {});
  measure_distances(lexeme, arrivals);
  measure_plain_runs(lexeme, arrivals);
  lexeme.endless = is_endless(lexeme);
}

void measure(Grammar& grammar) {
  for (Lexeme& lexeme : grammar.lexemes) measure(lexeme);
  Budget budget;
  for (Node& node : grammar.nodes) {
    if (node.kind == Node::Kind::text)
      node.size = shortest(grammar, node);
    else if (node.distinct)
      node.distinct_sizes = distinct_sizes(grammar.lexeme_of_distinct(node), node.min, budget);
  }
  while (shorten(grammar, budget)) continue;
  Node& root = grammar.nodes[grammar.root];
  root.size = shortest(grammar, root);
  if (root.size == none) throw Error{"no output can satisfy the constraint"};
  for (const Node& node : grammar.nodes) {
    if (node.size != none && node.size > max_shortest_output) {
      refuse_over_limit("the shortest value that fits", max_shortest_output, "bytes");
    }
  }
}

}  // namespace inferometer::enforcer
