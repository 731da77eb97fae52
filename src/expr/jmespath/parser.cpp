#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "expr/jmespath/interpreter.hpp"
#include "expr/jmespath/syntax.hpp"
#include "expr/tokens.hpp"

namespace inferometer::expr::jmespath {
namespace {

using Kind = Node::Kind;

constexpr int max_depth = 200;

// How tightly each operator binds. All from `star` on continue a projection; the others end it.
namespace binds {
constexpr int nothing = 0, pipe = 1, either = 2, both = 3, comparison = 4, flatten = 5;
constexpr int star = 6, filter = 7, dot = 8, negation = 9, bracket = 10;
}  // namespace binds

struct Operator {
  std::string_view symbol;
  int power;
  Kind kind = Kind::chain;
};

constexpr auto operators = std::to_array<Operator>({
    {"|", binds::pipe},
    {"||", binds::either, Kind::either},
    {"&&", binds::both, Kind::both},
    {"==", binds::comparison, Kind::comparison},
    {"!=", binds::comparison, Kind::comparison},
    {"<", binds::comparison, Kind::comparison},
    {"<=", binds::comparison, Kind::comparison},
    {">", binds::comparison, Kind::comparison},
    {">=", binds::comparison, Kind::comparison},
    {"[]", binds::flatten},
    {"[?", binds::filter},
    {".", binds::dot},
    {"[", binds::bracket},
});

Operator operator_of(const Token& token) {
  const auto* found =
      std::ranges::find_if(operators, [&](const Operator& op) { return token.is(op.symbol); });
  return found == operators.end() ? Operator{"", binds::nothing} : *found;
}

Fault too_deep(std::size_t offset) {
  return {offset, fmt::format("the expression nests or chains more than {} deep", max_depth)};
}

void adopt(Node& parent, Node child) {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > max_depth) throw too_deep(parent.offset);
  parent.children.push_back(std::move(child));
}

template <class... Children>
Node make(Kind kind, const Token& token, Children... children) {
  Node node;
  node.kind = kind;
  node.offset = token.offset;
  (adopt(node, std::move(children)), ...);
  return node;
}

class Parser : TokenCursor<Token> {
 public:
  explicit Parser(std::string_view source) : TokenCursor{tokenize(source)} {}

  Node whole() {
    Node root = expression();
    if (!at(Token::Kind::end)) throw expected("an operator or the end");
    return root;
  }

 private:
  void require(std::string_view symbol) {
    if (!skip(symbol)) throw expected(symbol);
  }

  Fault expected(std::string_view what) const {
    const Token& found = peek();
    return {found.offset, fmt::format("expected {} but found {}", what,
                                      found.text.empty() ? "the end" : excerpt(found.text, 40))};
  }

  Node expression(int power = binds::nothing) {
    if (++depth_ > max_depth) throw too_deep(peek().offset);
    Node left = operand();
    while (power < operator_of(peek()).power) left = continuation(std::move(left));
    --depth_;
    return left;
  }

  Node operand() {
    const Token& token = peek();
    if (token.kind == Token::Kind::name && at("(", 1)) return call();
    if (token.is_name() || token.kind == Token::Kind::literal) return leaf(take());
    if (token.kind == Token::Kind::number) {
      throw Fault{token.offset, "a number needs backticks around it, as in `0.5`"};
    }
    if (token.is("[]") || token.is("[?") || (token.is("[") && selects_items())) {
      return continuation(make(Kind::current, token));
    }
    if (skip("@")) return make(Kind::current, token);
    if (skip("*")) return project(token, make(Kind::values, token), binds::star);
    if (skip("!")) return make(Kind::negation, token, expression(binds::negation));
    if (token.is("[")) return list();
    if (token.is("{")) return hash();
    if (!skip("(")) throw expected("a value");
    Node inner = expression();
    require(")");
    return inner;
  }

  static Node leaf(const Token& token) {
    Node node = make(token.is_name() ? Kind::field : Kind::literal, token);
    if (token.is_name()) {
      node.names = {token.value.text};
    } else {
      node.literal = token.value;
    }
    return node;
  }

  // At a bracket: whether it starts an index, a slice or [*], and not a list.
  bool selects_items() const {
    return peek(1).kind == Token::Kind::number || at(":", 1) || (at("*", 1) && at("]", 2));
  }

  Node continuation(Node left) {
    const Token& token = take();
    const Operator op = operator_of(token);
    if (op.power < binds::flatten) {
      Node node = make(op.kind, token, std::move(left), expression(op.power));
      node.names = {std::string{op.symbol}};
      return node;
    }
    const auto then = [&](Node step) { return make(Kind::chain, token, std::move(left), std::move(step)); };
    if (token.is("[]")) return project(token, then(make(Kind::flatten, token)), op.power);
    if (token.is("[?")) {
      Node filter = make(Kind::filter, token, expression());
      require("]");
      return project(token, then(std::move(filter)), op.power);
    }
    if (token.is(".")) {
      if (skip("*")) return project(token, then(make(Kind::values, token)), op.power);
      return then(after_dot(op.power));
    }
    if (skip("*")) {
      require("]");
      return project(token, std::move(left), binds::star);
    }
    Node step = index_or_slice(token);
    if (step.kind == Kind::index) return then(std::move(step));
    return project(token, then(std::move(step)), binds::star);
  }

  // Applies what follows to each of `items`.
  Node project(const Token& token, Node items, int power) {
    Node each = make(Kind::current, token);
    if (skip(".")) {
      each = after_dot(power);
    } else if (at("[") || at("[?")) {
      each = expression(power);
    }
    return make(Kind::projection, token, std::move(items), std::move(each));
  }

  Node after_dot(int power) {
    if (at("[")) return list();
    if (at("{")) return hash();
    if (!peek().is_name() && !at("*")) throw expected("a name after the dot");
    return expression(power);
  }

  Node index_or_slice(const Token& bracket) {
    Node node = make(Kind::index, bracket);
    for (auto& number : node.numbers) {
      if (at(Token::Kind::number)) number = take().value.integer();
      if (&number == &node.numbers.back() || !skip(":")) break;
      node.kind = Kind::slice;
    }
    if (node.kind == Kind::index && !node.numbers[0]) throw expected("an index, a slice or *");
    if (node.numbers[2] == 0) throw Fault{bracket.offset, "a slice's step cannot be 0"};
    require("]");
    return node;
  }

  Node list() {
    Node node = make(Kind::list, take());
    while (node.children.empty() || skip(",")) adopt(node, expression());
    require("]");
    return node;
  }

  Node hash() {
    Node node = make(Kind::hash, take());
    while (node.children.empty() || skip(",")) {
      if (!peek().is_name()) throw expected("a key");
      node.names.push_back(take().value.text);
      require(":");
      adopt(node, expression());
    }
    require("}");
    return node;
  }

  Node call() {
    const Token& name = take();
    Node node = make(Kind::call, name);
    require("(");
    while (node.children.empty() ? !at(")") : skip(",")) {
      const Token& start = peek();
      adopt(node, skip("&") ? make(Kind::reference, start, expression()) : expression());
    }
    require(")");
    node.function = &resolve_function(name.text, node);
    return node;
  }

  int depth_ = 0;
};

}  // namespace

Node parse(std::string_view source) { return Parser{source}.whole(); }

}  // namespace inferometer::expr::jmespath
