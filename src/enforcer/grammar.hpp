#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "enforcer/automaton.hpp"
#include "inferometer/enforcer.hpp"

// A compiled constraint. Members marked "measured" follow from the others, and are not saved.
namespace inferometer::enforcer {

// Sums of sizes stop short of `none`, which means that there is no way.
constexpr std::uint32_t add_sizes(std::uint64_t a, std::uint64_t b) {
  if (a == none || b == none) return none;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(a + b, none - 1));
}

struct Lexeme {
  Automaton automaton;
  bool quoted = false;    // The inside of a JSON string; otherwise bare text.
  bool verbatim = false;  // Of a quoted one: printable ASCII that needs no escape has no \u form.

  struct Outlook {
    std::uint32_t characters = none, bytes = none;  // To the nearest accepting state.
    std::uint32_t plain = none;                     // Any this many plain characters can follow.
  };
  std::vector<Outlook> outlooks;  // Measured, for each state.
  std::uint32_t farthest = 0;     // Measured: the most `characters` of a state that can finish.
  bool endless = false;           // Measured: every text that can finish can also be made longer.
};

struct Member {
  std::uint32_t key, value;  // A node and a value.
  bool required = false;
  // Stands for many keys. No two members share a key, except that one which repeats may follow, with the same
  // key node, one that repeats and is required. It may then be used only before that one, which it could
  // otherwise overwrite.
  bool repeats = false;
};

struct Link {
  std::uint32_t value, node;  // An item, and the rest of the chain after it.
};

struct Node {
  enum class Kind : std::uint8_t {
    text,
    array,
    object,
    document,
    set,   // An array that has each of `items` at most once, in any order.
    chain  // An array that follows `links` from node to node, and may end at one whose `min` is 0.
  };
  Kind kind = Kind::text;
  std::uint32_t lexeme = none;
  // Of characters, items or keys. A text has a `min` only if any plain character may lengthen it.
  std::uint32_t min = 0, max = none;
  std::vector<std::uint32_t> items;  // Values. The last stands for all later items; a document has one.
  std::vector<Member> members;       // The required come first.
  std::vector<Link> links;
  // An array whose strings or integers must differ, or the text of those. The next node is the same without
  // this rule.
  bool distinct = false;
  std::uint32_t size = none;  // Measured: bytes in the shortest instance.
  // Measured, for a distinct array: enough bytes for each number of items up to `min`, whichever are chosen.
  std::vector<std::uint32_t> distinct_sizes;
};

struct Value {
  std::vector<std::uint32_t> nodes;  // Alternatives.
  std::uint32_t size = none;         // Measured.
};

struct RuleSet;

struct Grammar {
  std::shared_ptr<const RuleSet> rules;  // A context-free grammar, in place of all the rest.
  std::vector<Lexeme> lexemes;
  std::vector<Node> nodes;
  std::vector<Value> values;
  std::uint32_t root = 0;  // A node: a document, or a bare text.
  std::uint32_t max_whitespace = 0;
  bool required_keys_first = false;

  const Value& item(const Node& array, std::size_t index) const {
    return values[array.items[std::min(index, array.items.size() - 1)]];
  }
  const Lexeme& lexeme_of_distinct(const Node& node) const {
    return lexemes[(node.kind == Node::Kind::text ? node : nodes[item(node, 0).nodes.front()]).lexeme];
  }
  // Each of these counts a comma, or the closing bracket, after each item or member.
  std::uint32_t size_of_items(const Node& array, std::uint32_t begin, std::uint32_t end) const;
  std::uint32_t size_of(const Member& member) const;
  std::uint32_t size_of_links(const Node& chain) const;  // The shortest finish with at least one item.
};

Grammar bare_text(Automaton automaton);

// The grammar is not yet measured. Throws Error.
Grammar compile_schema(std::string_view schema, const JsonOptions& options);

void measure(Lexeme& lexeme);

// Fills in the measured members. Throws Error if no output fits, or only a huge one.
void measure(Grammar& grammar);

}  // namespace inferometer::enforcer
