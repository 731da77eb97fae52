#include "expr/jinja/expression_parser.hpp"

#include <fmt/core.h>

#include <optional>

#include "base/number.hpp"

namespace inferometer::expr::jinja {
namespace {

using Kind = Expression::Kind;

std::optional<Operator> skip_operator(TokenReader& tokens, std::initializer_list<Operator> operators) {
  for (const Operator op : operators) {
    if (op == Operator::not_in && tokens.at("not") && tokens.at("in", 1)) {
      tokens.take();
      tokens.take();
      return op;
    }
    if (tokens.skip(name_of(op))) return op;
  }
  return std::nullopt;
}

}  // namespace

Expression ExpressionParser::node(Kind kind, std::vector<Expression> operands) const {
  Expression result{.kind = kind, .line = tokens_.peek().line, .operands = std::move(operands)};
  for (const Expression& operand : result.operands)
    result.height = std::max(result.height, operand.height + 1);
  if (result.height > max_depth) {
    throw Fault{fmt::format("an expression is over the limit of {} operations", max_depth), result.line};
  }
  return result;
}

Expression ExpressionParser::constant(Value value) const {
  return {.line = tokens_.peek().line, .value = std::move(value)};
}

Expression ExpressionParser::binary(Operator op, Expression left, Expression right) const {
  Expression result = node(Kind::binary, operands_of(std::move(left), std::move(right)));
  result.op = op;
  return result;
}

Expression ExpressionParser::chain(std::initializer_list<Operator> operators, Rule operand) {
  Expression left = (this->*operand)();
  while (const auto op = skip_operator(tokens_, operators))
    left = binary(*op, std::move(left), (this->*operand)());
  return left;
}

Expression ExpressionParser::tuple_of(Rule item) {
  Expression first = (this->*item)();
  if (!tokens_.at(",")) return first;
  std::vector<Expression> items = operands_of(std::move(first));
  while (tokens_.skip(",") && !tokens_.at(Token::Kind::close) && !tokens_.at(")") && !tokens_.at("in")) {
    items.push_back((this->*item)());
  }
  return node(Kind::tuple, std::move(items));
}

Expression ExpressionParser::expression_or_tuple(bool with_conditional) {
  return tuple_of(with_conditional ? &ExpressionParser::expression : &ExpressionParser::logical_or);
}

Expression ExpressionParser::target() { return tuple_of(&ExpressionParser::single_target); }

Expression ExpressionParser::single_target() {
  const Level level{nesting_, max_nesting, tokens_.peek().line};
  if (tokens_.skip("(")) {
    Expression inner = target();
    tokens_.expect(")");
    return inner;
  }
  Expression name = variable();
  if (!tokens_.skip(".")) return name;
  Expression attribute = node(Kind::attribute, operands_of(std::move(name)));
  attribute.value = Value::string(tokens_.expect(Token::Kind::name, "a name").text);
  return attribute;
}

Expression ExpressionParser::variable() {
  Expression result = node(Kind::variable);
  result.name = tokens_.expect(Token::Kind::name, "a name").text;
  result.symbol = result_.symbols.try_emplace(result.name, result_.symbols.size()).first->second;
  result.builtin = find_function(result.name);
  return result;
}

Expression ExpressionParser::expression() {
  const Level level{nesting_, max_nesting, tokens_.peek().line};
  Expression value = logical_or();
  while (tokens_.skip("if")) {
    std::vector<Expression> operands = operands_of(std::move(value), logical_or());
    operands.push_back(tokens_.skip("else") ? expression() : constant({}));
    value = node(Kind::conditional, std::move(operands));
  }
  return value;
}

Expression ExpressionParser::logical_or() {
  Expression left = logical_and();
  while (tokens_.skip("or")) left = node(Kind::logical_or, operands_of(std::move(left), logical_and()));
  return left;
}

Expression ExpressionParser::logical_and() {
  Expression left = logical_not();
  while (tokens_.skip("and")) left = node(Kind::logical_and, operands_of(std::move(left), logical_not()));
  return left;
}

Expression ExpressionParser::logical_not() {
  if (!tokens_.skip("not")) return comparison();
  const Level level{nesting_, max_nesting, tokens_.peek().line};
  return node(Kind::logical_not, operands_of(logical_not()));
}

Expression ExpressionParser::comparison() {
  using enum Operator;
  std::vector<Expression> operands = operands_of(sum());
  while (const auto op = skip_operator(
             tokens_, {equal, not_equal, less, less_equal, greater, greater_equal, in, not_in})) {
    operands.push_back(node(Kind::binary, operands_of(sum())));
    operands.back().op = *op;
  }
  return operands.size() == 1 ? std::move(operands.front()) : node(Kind::comparison, std::move(operands));
}

Expression ExpressionParser::sum() {
  return chain({Operator::add, Operator::subtract}, &ExpressionParser::concatenation);
}

Expression ExpressionParser::concatenation() {
  return chain({Operator::concatenate}, &ExpressionParser::product);
}

Expression ExpressionParser::product() {
  return chain({Operator::multiply, Operator::divide, Operator::floor_divide, Operator::modulo},
               &ExpressionParser::power);
}

Expression ExpressionParser::power() { return chain({Operator::power}, &ExpressionParser::filtered); }

Expression ExpressionParser::filtered() {
  Expression value = unary();
  while (true) {
    if (tokens_.skip("|")) {
      value = filters(std::move(value));
    } else if (tokens_.skip("is")) {
      value = test(std::move(value));
    } else {
      return value;
    }
  }
}

Expression ExpressionParser::unary() {
  const std::optional<Operator> sign = skip_operator(tokens_, {Operator::add, Operator::subtract});
  if (!sign) return postfix(primary());
  const Level level{nesting_, max_nesting, tokens_.peek().line};
  return binary(*sign, constant(Value::integer(0)), unary());
}

Expression ExpressionParser::postfix(Expression value) {
  while (tokens_.at(".") || tokens_.at("[") || tokens_.at("(")) {
    if (tokens_.skip("[")) {
      value = subscript(std::move(value));
    } else if (!tokens_.skip(".")) {
      std::vector<Expression> operands = operands_of(std::move(value));
      read_arguments(operands);
      value = node(Kind::call, std::move(operands));
    } else if (tokens_.at(Token::Kind::number)) {
      value = node(Kind::item, operands_of(std::move(value), number()));
    } else {
      value = node(Kind::attribute, operands_of(std::move(value)));
      value.name = tokens_.expect(Token::Kind::name, "a name").text;
    }
  }
  return value;
}

Expression ExpressionParser::primary() {
  if (tokens_.skip("true") || tokens_.skip("True")) return constant(Value::boolean(true));
  if (tokens_.skip("false") || tokens_.skip("False")) return constant(Value::boolean(false));
  if (tokens_.skip("none") || tokens_.skip("None")) return constant(Value::none());
  if (tokens_.at(Token::Kind::name)) return variable();
  if (tokens_.at(Token::Kind::number)) return number();
  if (tokens_.skip("[")) return collection(Kind::list, "]");
  if (tokens_.skip("{")) return collection(Kind::dict, "}");
  if (tokens_.skip("(")) {
    Expression inner = tokens_.at(")") ? node(Kind::tuple) : expression_or_tuple();
    tokens_.expect(")");
    return inner;
  }
  std::string text = tokens_.expect(Token::Kind::string, "a value").text;
  while (tokens_.at(Token::Kind::string)) text += tokens_.take().text;
  return constant(Value::string(std::move(text)));
}

Expression ExpressionParser::number() {
  Token token = tokens_.take();
  std::erase(token.text, '_');
  if (const auto whole = parse_number<std::int64_t>(token.text)) return constant(Value::integer(*whole));
  const auto real = token.text.find_first_of(".eE") == npos ? std::nullopt : parse_number<double>(token.text);
  if (!real) throw Fault{fmt::format("the number {} is out of range", excerpt(token.text, 40)), token.line};
  return constant(Value::real(*real));
}

Expression ExpressionParser::collection(Kind kind, std::string_view close) {
  std::vector<Expression> operands;
  while (!tokens_.at(close)) {
    operands.push_back(expression());
    if (kind == Kind::dict) {
      tokens_.expect(":");
      operands.push_back(expression());
    }
    if (!tokens_.skip(",")) break;
  }
  tokens_.expect(close);
  return node(kind, std::move(operands));
}

Expression ExpressionParser::subscript(Expression object) {
  const auto bound = [&] {
    return tokens_.at(":") || tokens_.at("]") ? constant(Value::none()) : expression();
  };
  std::vector<Expression> operands = operands_of(std::move(object), bound());
  const bool slices = tokens_.skip(":");
  if (slices) {
    operands.push_back(bound());
    operands.push_back(tokens_.skip(":") ? bound() : constant(Value::none()));
  }
  tokens_.expect("]");
  return node(slices ? Kind::slice : Kind::item, std::move(operands));
}

Expression ExpressionParser::filters(Expression value) {
  do {
    const Token& name = tokens_.expect(Token::Kind::name, "a filter's name");
    std::vector<Expression> operands = operands_of(std::move(value));
    if (tokens_.at("(")) read_arguments(operands);
    value = builtin_call(name, /*is_test=*/false, std::move(operands));
  } while (tokens_.skip("|"));
  return value;
}

Expression ExpressionParser::test(Expression value) {
  const bool negated = tokens_.skip("not");
  const Token& name = tokens_.expect(Token::Kind::name, "a test's name");
  std::vector<Expression> operands = operands_of(std::move(value));
  const bool goes_on = tokens_.at("else") || tokens_.at("or") || tokens_.at("and") || tokens_.at("if");
  if (tokens_.at("(")) {
    read_arguments(operands);
  } else if (tokens_.at("[") || tokens_.at("{") || tokens_.at(Token::Kind::string) ||
             tokens_.at(Token::Kind::number) || (tokens_.at(Token::Kind::name) && !goes_on)) {
    operands.push_back(postfix(primary()));
  }
  Expression result = builtin_call(name, /*is_test=*/true, std::move(operands));
  return negated ? node(Kind::logical_not, operands_of(std::move(result))) : std::move(result);
}

Expression ExpressionParser::builtin_call(const Token& name, bool is_test,
                                          std::vector<Expression> operands) const {
  Expression result = node(Kind::filter, std::move(operands));
  result.line = name.line;
  result.builtin = is_test ? find_test(name.text) : find_filter(name.text);
  if (!result.builtin) result.name = fmt::format("unknown {} \"{}\"", is_test ? "test" : "filter", name.text);
  return result;
}

void ExpressionParser::read_arguments(std::vector<Expression>& operands) {
  tokens_.expect("(");
  while (!tokens_.at(")")) {
    if (tokens_.at("*") || tokens_.at("**")) {
      const Kind kind = tokens_.take().text == "*" ? Kind::spread_list : Kind::spread_dict;
      operands.push_back(node(kind, operands_of(expression())));
    } else if (tokens_.at(Token::Kind::name) && tokens_.at("=", 1)) {
      const Value name = Value::string(tokens_.take().text);
      tokens_.take();
      operands.push_back(node(Kind::named_argument, operands_of(expression())));
      operands.back().value = name;
    } else {
      operands.push_back(expression());
    }
    if (!tokens_.skip(",")) break;
  }
  tokens_.expect(")");
}

}  // namespace inferometer::expr::jinja
