#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "expr/jinja/lexer.hpp"
#include "expr/jinja/syntax.hpp"

namespace inferometer::expr::jinja {

class ExpressionParser {
 public:
  ExpressionParser(TokenReader& tokens, Template& result) : tokens_{tokens}, result_{result} {}

  Expression expression();
  // Commas make a tuple with no brackets. In `for` and `if` tags, an "if" does not belong to the expression.
  Expression expression_or_tuple(bool with_conditional = true);
  Expression target();
  Expression variable();
  // Reads one filter, after its "|", and any that follow.
  Expression filters(Expression value);

 private:
  using Rule = Expression (ExpressionParser::*)();

  Expression node(Expression::Kind kind, std::vector<Expression> operands = {}) const;
  Expression constant(Value value) const;
  Expression binary(Operator op, Expression left, Expression right) const;
  Expression chain(std::initializer_list<Operator> operators, Rule operand);
  Expression tuple_of(Rule item);
  Expression single_target();

  // From the loosest binding to the tightest.
  Expression logical_or();
  Expression logical_and();
  Expression logical_not();
  Expression comparison();
  Expression sum();
  Expression concatenation();
  Expression product();
  Expression power();
  Expression filtered();
  Expression unary();
  Expression postfix(Expression value);
  Expression primary();

  Expression number();
  Expression collection(Expression::Kind kind, std::string_view close);
  Expression subscript(Expression object);
  Expression test(Expression value);
  Expression builtin_call(const Token& name, bool is_test, std::vector<Expression> operands) const;
  void read_arguments(std::vector<Expression>& operands);

  TokenReader& tokens_;
  Template& result_;
  int nesting_ = 0;
};

// An initializer list would copy its trees.
template <class... Expressions>
std::vector<Expression> operands_of(Expressions... expressions) {
  std::vector<Expression> operands;
  (operands.push_back(std::move(expressions)), ...);
  return operands;
}

}  // namespace inferometer::expr::jinja
