#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "expr/lambda/syntax.hpp"
#include "expr/tokens.hpp"

namespace inferometer::expr::lambda {
namespace {

using Kind = Node::Kind;

constexpr auto keywords = name_list("lambda", "and", "or", "not", "in", "is", "if", "else", "for");
constexpr auto functions = name_list("len", "any", "all", "sum");
constexpr auto text_methods = name_list("startswith", "endswith", "lower", "upper", "strip");

void add(Node& parent, Node operand) {
  // Chains such as a + b + c grow deep without any recursion in the parser.
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > max_depth)
    throw Fault{fmt::format("nesting is over the limit of {} levels", max_depth)};
  parent.operands.push_back(std::move(operand));
}

template <class... Nodes>
Node node(Kind kind, Nodes... operands) {
  Node made;
  made.kind = kind;
  (add(made, std::move(operands)), ...);
  return made;
}

class Parser : TokenCursor<Token> {
 public:
  explicit Parser(std::string_view source) : TokenCursor{tokenize(source)} {}

  Node function() {
    expect("lambda");
    names_.push_back(name());
    expect(":");
    Node result = expression();
    if (!at(Token::Kind::end)) fail_expecting("the end");
    return result;
  }

 private:
  void expect(std::string_view word) {
    if (!skip(word)) fail_expecting(fmt::format("\"{}\"", word));
  }
  [[noreturn]] void fail_expecting(std::string_view what) const {
    const std::string found = peek().text.empty() ? "the end" : '"' + excerpt(peek().text, 40) + '"';
    throw Fault{fmt::format("expected {}, but found {}", what, found), peek().column};
  }

  std::string_view name() {
    if (!at(Token::Kind::name) || std::ranges::count(keywords, peek().text) > 0) fail_expecting("a name");
    return take().text;
  }

  Node expression() {
    const jinja::Level level{depth_, max_depth, peek().column};
    Node value = disjunction();
    if (!skip("if")) return value;
    Node condition = disjunction();
    expect("else");
    return node(Kind::conditional, std::move(value), std::move(condition), expression());
  }

  Node series(Kind kind, std::string_view word, Node (Parser::*operand)()) {
    Node first = (this->*operand)();
    if (!at(word)) return first;
    Node all = node(kind, std::move(first));
    while (skip(word)) add(all, (this->*operand)());
    return all;
  }
  Node disjunction() { return series(Kind::logical_or, "or", &Parser::conjunction); }
  Node conjunction() { return series(Kind::logical_and, "and", &Parser::inversion); }

  Node inversion() {
    if (!skip("not")) return comparison();
    const jinja::Level level{depth_, max_depth, peek().column};
    return node(Kind::logical_not, inversion());
  }

  std::optional<Operator> take_operator(Operator first, Operator last) {
    const std::optional<Operator> op = from_name<Operator>(peek().text);
    if (!op || *op < first || *op > last) return std::nullopt;
    take();
    return op;
  }

  std::optional<Node> link() {
    Node link = node(Kind::link);
    if (skip("is")) {
      link.name = "is";
      link.op = skip("not") ? Operator::not_equal : Operator::equal;
      if (!at("None") && !at("True") && !at("False")) fail_expecting("None, True or False");
    } else if (skip("not")) {
      expect("in");
      link.op = Operator::not_in;
    } else if (const auto op = take_operator(Operator::equal, Operator::in)) {
      link.op = *op;
    } else {
      return std::nullopt;
    }
    // A set is only ever searched, for which a list does as well.
    const bool is_set = link.op >= Operator::in && peek(1).text != "}" && skip("{");
    add(link, is_set ? items(node(Kind::list), "}") : sum());
    return link;
  }

  Node comparison() {
    Node chain = node(Kind::comparison, sum());
    while (std::optional<Node> next = link()) add(chain, std::move(*next));
    return chain.operands.size() == 1 ? std::move(chain.operands.front()) : std::move(chain);
  }

  Node arithmetic(Operator first, Operator last, Node (Parser::*operand)()) {
    Node left = (this->*operand)();
    while (const auto op = take_operator(first, last)) {
      Node right = (this->*operand)();
      left = node(Kind::arithmetic, std::move(left), std::move(right));
      left.op = *op;
    }
    return left;
  }
  Node sum() { return arithmetic(Operator::add, Operator::subtract, &Parser::product); }
  Node product() { return arithmetic(Operator::multiply, Operator::modulo, &Parser::signed_value); }

  Node signed_value() {
    if (!skip("-")) return postfix();
    const jinja::Level level{depth_, max_depth, peek().column};
    return node(Kind::negation, signed_value());
  }

  Node postfix() {
    for (Node value = atom();;) {
      if (skip("[")) {
        Node key = expression();
        expect("]");
        value = node(Kind::index, std::move(value), std::move(key));
      } else if (skip(".")) {
        value = method(std::move(value));
      } else {
        return value;
      }
    }
  }

  Node method(Node object) {
    const int column = peek().column;
    Node call = node(Kind::method, std::move(object));
    call.name = name();
    if (call.name != "get" && std::ranges::count(text_methods, call.name) == 0) {
      throw Fault{fmt::format("\".{}\" is not get, startswith, endswith, lower, upper or strip; a member is "
                              "written ['{}']",
                              excerpt(call.name, 40), excerpt(call.name, 40)),
                  column};
    }
    expect("(");
    call = items(std::move(call), ")");
    const std::size_t given = call.operands.size() - 1;
    const bool fits =
        call.name == "get" ? given == 1 || given == 2 : given == (call.name.ends_with("with") ? 1U : 0U);
    if (!fits)
      throw Fault{fmt::format("\"{}\" cannot take {}", call.name, count_of(given, "argument")), column};
    return call;
  }

  Node items(Node parent, std::string_view close) {
    while (!skip(close)) {
      add(parent, expression());
      if (!at(close) && !skip(",")) fail_expecting(fmt::format(R"("," or "{}")", close));
    }
    return parent;
  }

  // The name that a "for" binds within the brackets just opened, as it comes after its first use.
  std::optional<std::string_view> loop_variable() const {
    int open = 0;
    for (std::size_t ahead = 0; open >= 0 && peek(ahead).kind != Token::Kind::end; ++ahead) {
      const std::string_view text = peek(ahead).text;
      if (open == 0 && text == "for") return peek(ahead + 1).text;
      if (text == "(" || text == "[" || text == "{") ++open;
      if (text == ")" || text == "]" || text == "}") --open;
    }
    return std::nullopt;
  }

  Node comprehension(std::string_view variable, std::string_view close) {
    const jinja::Level level{depth_, max_depth, peek().column};
    names_.push_back(variable);
    Node element = expression();
    names_.pop_back();
    expect("for");
    name();
    expect("in");
    Node loop = node(Kind::comprehension, disjunction(), std::move(element));
    names_.push_back(variable);
    while (skip("if")) add(loop, disjunction());
    names_.pop_back();
    expect(close);
    return loop;
  }

  Node call(std::string_view function) {
    expect("(");
    const std::optional<std::string_view> variable = loop_variable();
    Node made = node(Kind::function, variable ? comprehension(*variable, ")") : expression());
    if (!variable) expect(")");
    made.name = function;
    return made;
  }

  Node named() {
    const int column = peek().column;
    const std::string_view word = name();
    for (std::size_t slot = names_.size(); slot-- > 0;) {
      if (names_[slot] != word) continue;
      Node variable = node(Kind::variable);
      variable.slot = slot;
      return variable;
    }
    if (std::ranges::count(functions, word) > 0) return call(word);
    throw Fault{fmt::format(R"("{}" is not "{}", len, any, all or sum)", excerpt(word, 40), names_.front()),
                column};
  }

  Node atom() {
    if (at(Token::Kind::name)) return named();
    if (skip("[")) {
      const std::optional<std::string_view> variable = loop_variable();
      return variable ? comprehension(*variable, "]") : items(node(Kind::list), "]");
    }
    if (skip("(")) {
      Node tuple = items(node(Kind::tuple), ")");
      const bool only_groups = tuple.operands.size() == 1 && behind(2).text != ",";
      return only_groups ? std::move(tuple.operands.front()) : std::move(tuple);
    }
    Node literal;
    if (skip("{")) {
      expect("}");
      literal.value = Value::dict({});
    } else if (at(Token::Kind::literal)) {
      literal.value = take().value;
    } else {
      fail_expecting("a value");
    }
    return literal;
  }

  int depth_ = 0;
  std::vector<std::string_view> names_;
};

}  // namespace

Node parse(std::string_view source) {
  if (source.size() > max_source_bytes)
    throw Fault{fmt::format("it is over the limit of {} bytes", with_commas(max_source_bytes))};
  return Parser{source}.function();
}

}  // namespace inferometer::expr::lambda
