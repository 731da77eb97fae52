#include "enforcer/saved.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "base/error.hpp"
#include "enforcer/rules/rule_set.hpp"

namespace inferometer::enforcer {
namespace {

std::string heading(std::string_view kind) { return fmt::format("inferometer {}\n", kind); }

class Writer {
 public:
  explicit Writer(std::string_view kind, std::uint32_t version = 1) : bytes_{heading(kind)} { put(version); }

  void put(std::uint64_t number, std::size_t size = 4) {
    for (std::size_t i = 0; i < size; ++i) bytes_ += static_cast<char>(number >> (8 * i));
  }
  void put_flag(bool flag) { put(flag ? 1 : 0, 1); }
  void put_text(std::string_view text) {
    put(text.size());
    bytes_ += text;
  }
  void put_list(std::span<const std::uint32_t> numbers) {
    put(numbers.size());
    for (const std::uint32_t number : numbers) put(number);
  }
  std::string finish() {
    put(checksum(bytes_), 8);
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
};

class Reader {
 public:
  Reader(std::string_view kind, std::string_view saved, std::uint32_t newest = 1)
      : kind_{kind}, rest_{saved} {
    if (!saved.starts_with(heading(kind))) throw Error{fmt::format("this is not a saved {}", kind)};
    rest_.remove_prefix(heading(kind).size());
    if (const std::uint32_t found = get(); found == 0 || found > newest) {
      throw Error{fmt::format("the saved {} has format version {}; this program reads up to {}", kind, found,
                              newest)};
    }
    require(rest_.size() >= 8);
    const std::string_view content = take(rest_.size() - 8);
    require(get_wide(8) == checksum(saved.substr(0, saved.size() - 8)));
    rest_ = content;
  }

  void require(bool condition) const {
    if (!condition) throw Error{fmt::format("the saved {} is damaged", kind_)};
  }
  std::string_view take(std::size_t size) {
    require(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::uint64_t get_wide(std::size_t size) {
    std::uint64_t number = 0;
    const std::string_view bytes = take(size);
    for (std::size_t i = size; i-- > 0;) number = number << 8U | static_cast<std::uint8_t>(bytes[i]);
    return number;
  }
  std::uint32_t get() { return static_cast<std::uint32_t>(get_wide(4)); }
  std::uint32_t get_below(std::size_t limit) {
    const std::uint32_t number = get();
    require(number < limit);
    return number;
  }
  bool get_flag() { return get_wide(1) != 0; }
  // Of things that each take four bytes or more.
  std::uint32_t get_count() { return get_below(rest_.size() / 4); }
  std::vector<std::uint32_t> get_list(std::size_t limit) {
    std::vector<std::uint32_t> numbers(get_count());
    for (std::uint32_t& number : numbers) number = get_below(limit);
    return numbers;
  }
  void finish() const { require(rest_.empty()); }

 private:
  std::string_view kind_, rest_;
};

void write(Writer& out, const Lexeme& lexeme) {
  out.put((lexeme.quoted ? 1U : 0U) + (lexeme.verbatim ? 2U : 0U), 1);
  out.put(lexeme.automaton.size());
  for (std::uint32_t state = 0; state < lexeme.automaton.size(); ++state) {
    out.put_flag(lexeme.automaton.accepts(state));
    out.put(lexeme.automaton.edges(state).size());
    for (const Edge& edge : lexeme.automaton.edges(state)) {
      for (const std::uint32_t number : std::initializer_list<std::uint32_t>{edge.first, edge.last, edge.to})
        out.put(number);
    }
  }
}

void read(Reader& in, Lexeme& lexeme) {
  const std::uint64_t flags = in.get_wide(1);
  lexeme.quoted = flags != 0;
  lexeme.verbatim = flags == 3;
  const std::uint32_t size = in.get_count();
  in.require(size > 0);
  for (std::uint32_t state = 0; state < size; ++state) {
    lexeme.automaton.add_state(in.get_flag());
    char32_t next = 0;
    for (std::uint32_t left = in.get_count(); left > 0; --left) {
      const Edge edge{in.get(), in.get_below(last_code + 1), in.get_below(size)};
      in.require(next <= edge.first && edge.first <= edge.last &&
                 (edge.last < 0xD800 || edge.first > 0xDFFF));
      lexeme.automaton.add_edge(edge);
      next = edge.last + 1;
    }
  }
}

constexpr std::uint32_t distinct_flag = 256;

void write(Writer& out, const Node& node) {
  const std::uint32_t kind = static_cast<std::uint32_t>(node.kind) + (node.distinct ? distinct_flag : 0);
  for (const std::uint32_t number : {kind, node.lexeme, node.min, node.max}) out.put(number);
  out.put_list(node.items);
  out.put(node.members.size());
  for (const Member& member : node.members) {
    out.put(member.key);
    out.put(member.value);
    out.put_flag(member.required);
    out.put_flag(member.repeats);
  }
  if (node.kind != Node::Kind::chain) return;
  out.put(node.links.size());
  for (const Link& link : node.links) {
    out.put(link.value);
    out.put(link.node);
  }
}

void read(Reader& in, const Grammar& grammar, Node& node) {
  const std::uint32_t kind = in.get_below(std::size_t{2} * distinct_flag);
  node.kind = static_cast<Node::Kind>(kind % distinct_flag);
  node.distinct = kind >= distinct_flag;
  in.require(node.kind <= Node::Kind::chain);
  node.lexeme = in.get();
  node.min = in.get();
  node.max = in.get();
  node.items = in.get_list(grammar.values.size());
  for (std::uint32_t left = in.get_count(); left > 0; --left) {
    node.members.push_back({in.get_below(grammar.nodes.size()), in.get_below(grammar.values.size()),
                            in.get_flag(), in.get_flag()});
  }
  for (std::uint32_t left = node.kind == Node::Kind::chain ? in.get_count() : 0; left > 0; --left)
    node.links.push_back({in.get_below(grammar.values.size()), in.get_below(grammar.nodes.size())});
  if (node.kind == Node::Kind::text) in.require(node.lexeme < grammar.lexemes.size());
  if (node.kind == Node::Kind::array || node.kind == Node::Kind::document) in.require(!node.items.empty());
}

// Each distinct node has its twin, and distinct texts are in distinct arrays and nowhere else.
bool has_sound_distinct_nodes(const Grammar& grammar) {
  const std::vector<Node>& nodes = grammar.nodes;
  const auto is_text = [&](std::uint32_t id) {
    return nodes[id].distinct && nodes[id].kind == Node::Kind::text;
  };
  std::vector<bool> has_text;
  has_text.reserve(grammar.values.size());
  for (const Value& value : grammar.values) has_text.push_back(std::ranges::any_of(value.nodes, is_text));
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    const bool is_array = node.distinct && node.kind == Node::Kind::array;
    for (const std::uint32_t item : node.items) {
      if (has_text[item] != is_array || (is_array && grammar.values[item].nodes.size() > 1)) return false;
    }
    if (std::ranges::any_of(node.members,
                            [&](const Member& one) { return is_text(one.key) || has_text[one.value]; }) ||
        std::ranges::any_of(node.links, [&](const Link& link) { return has_text[link.value]; }))
      return false;
    if (!node.distinct) continue;
    if (id + 1 == nodes.size() || nodes[id + 1].distinct || nodes[id + 1].kind != node.kind ||
        nodes[id + 1].lexeme != node.lexeme)
      return false;
    if (!is_array && (node.kind != Node::Kind::text || node.min > 0 || node.max != none)) return false;
  }
  return true;
}

// What the machine relies on, beyond indices in range.
bool is_well_formed(const Grammar& grammar) {
  const auto is_text = [&](std::uint32_t id, bool quoted) {
    const Node& node = grammar.nodes[id];
    return node.kind == Node::Kind::text && grammar.lexemes[node.lexeme].quoted == quoted;
  };
  const auto is_document = [&](std::uint32_t id) { return grammar.nodes[id].kind == Node::Kind::document; };
  const auto fits = [&](const Member& member) { return is_text(member.key, true); };
  const auto leads_on = [&](const Link& link) { return grammar.nodes[link.node].kind == Node::Kind::chain; };
  return (is_document(grammar.root) || is_text(grammar.root, false)) &&
         std::ranges::all_of(
             grammar.values,
             [&](const Value& value) { return std::ranges::none_of(value.nodes, is_document); }) &&
         std::ranges::all_of(grammar.nodes, [&](const Node& node) {
           return std::ranges::all_of(node.members, fits) && std::ranges::all_of(node.links, leads_on) &&
                  std::ranges::is_partitioned(node.members, &Member::required);
         });
}

// Version 2 adds sets, chains, distinct and verbatim texts, counts of keys, and required members that repeat.
// What has none of them is written as before, since a saved matcher knows its constraint by the checksum.
std::uint32_t version_of(const Grammar& grammar) {
  const auto is_new = [](const Node& node) {
    if (node.kind != Node::Kind::object) return node.distinct || node.kind > Node::Kind::document;
    return node.min > 0 || node.max != none || std::ranges::any_of(node.members, [](const Member& member) {
             return member.required && member.repeats;
           });
  };
  return std::ranges::any_of(grammar.nodes, is_new) || std::ranges::any_of(grammar.lexemes, &Lexeme::verbatim)
             ? 2
             : 1;
}

}  // namespace

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string save_vocabulary(const Vocabulary& vocabulary) {
  Writer out{"token index"};
  out.put(vocabulary.tokens.size());
  for (const std::string& token : vocabulary.tokens) out.put_text(token);
  out.put_list(vocabulary.end_tokens);
  return out.finish();
}

std::pair<std::vector<std::string>, std::vector<TokenId>> load_vocabulary(std::string_view saved) {
  Reader in{"token index", saved};
  std::vector<std::string> tokens(in.get_count());
  for (std::string& token : tokens) token = in.take(in.get());
  std::vector<TokenId> end_tokens = in.get_list(tokens.size());
  in.finish();
  return {std::move(tokens), std::move(end_tokens)};
}

std::string save_grammar(const Grammar& grammar) {
  if (grammar.rules) {  // As text, which compiles about as fast as anything would load.
    Writer out{"context-free grammar"};
    out.put_text(grammar.rules->source);
    return out.finish();
  }
  Writer out{"constraint", version_of(grammar)};
  for (const std::size_t size : {grammar.lexemes.size(), grammar.nodes.size(), grammar.values.size()})
    out.put(size);
  out.put(grammar.root);
  out.put(grammar.max_whitespace);
  out.put_flag(grammar.required_keys_first);
  for (const Lexeme& lexeme : grammar.lexemes) write(out, lexeme);
  for (const Node& node : grammar.nodes) write(out, node);
  for (const Value& value : grammar.values) out.put_list(value.nodes);
  return out.finish();
}

Grammar load_grammar(std::string_view saved) {
  if (saved.starts_with(heading("context-free grammar"))) {
    Reader in{"context-free grammar", saved};
    const std::string_view source = in.take(in.get());
    in.finish();
    return {.rules = std::make_shared<RuleSet>(source)};
  }
  Reader in{"constraint", saved, 2};
  Grammar grammar;
  grammar.lexemes.resize(in.get_count());
  grammar.nodes.resize(in.get_count());
  grammar.values.resize(in.get_count());
  grammar.root = in.get_below(grammar.nodes.size());
  grammar.max_whitespace = in.get();
  grammar.required_keys_first = in.get_flag();
  for (Lexeme& lexeme : grammar.lexemes) read(in, lexeme);
  for (Node& node : grammar.nodes) read(in, grammar, node);
  for (Value& value : grammar.values) value.nodes = in.get_list(grammar.nodes.size());
  in.finish();
  in.require(is_well_formed(grammar) && has_sound_distinct_nodes(grammar));
  return grammar;
}

std::string save_position(const Position& position) {
  Writer out{"matcher"};
  out.put(position.vocabulary, 8);
  out.put(position.grammar, 8);
  out.put_list(position.tokens);
  return out.finish();
}

Position load_position(std::string_view saved) {
  Reader in{"matcher", saved};
  Position position;
  position.vocabulary = in.get_wide(8);
  position.grammar = in.get_wide(8);
  position.tokens = in.get_list(max_tokens);
  in.finish();
  return position;
}

}  // namespace inferometer::enforcer
