#include <fmt/core.h>

#include <utility>

#include "expr/jinja/expression_parser.hpp"
#include "expr/jinja/syntax.hpp"

namespace inferometer::expr::jinja {
namespace {

class Parser {
 public:
  Parser(std::string_view source, Template& result) : tokens_{source}, expressions_{tokens_, result} {}

  // Reads up to a tag named in `ends`, and stops at that name. With no `ends`, reads to the end.
  Body body(std::initializer_list<std::string_view> ends) {
    const int first_line = last_tag_line_;
    const Level level{nesting_, max_nesting, first_line};
    Body statements;
    while (!tokens_.at(Token::Kind::end)) {
      const Token& token = tokens_.take();
      if (token.kind == Token::Kind::text) {
        statements.push_back(
            {Statement::Kind::print, {{.line = token.line, .value = Value::string(token.text)}}});
        continue;
      }
      const bool prints = token.kind == Token::Kind::open_print;
      if (!prints && std::ranges::any_of(ends, [&](auto name) { return tokens_.at(name); }))
        return statements;
      statements.push_back(
          prints ? Statement{Statement::Kind::print, operands_of(expressions_.expression_or_tuple())}
                 : tag());
      close();
    }
    if (ends.size() > 0) throw Fault{fmt::format("\"{}\" is missing", *std::rbegin(ends)), first_line};
    return statements;
  }

 private:
  void close() { last_tag_line_ = tokens_.expect(Token::Kind::close, "the end of the tag").line; }

  Body last_body(std::string_view end) {
    close();
    Body statements = body({end});
    tokens_.take();
    return statements;
  }

  // A body that Jinja makes a function of, so that `break` cannot leave it.
  Body separate_body(std::string_view end) {
    const bool was_in_loop = std::exchange(in_loop_, false);
    Body statements = last_body(end);
    in_loop_ = was_in_loop;
    return statements;
  }

  Statement tag() {
    const Token& name = tokens_.expect(Token::Kind::name, "a tag's name");
    if (name.text == "if") return branch();
    if (name.text == "for") return loop();
    if (name.text == "set") return set();
    if (name.text == "macro") return macro();
    if (name.text == "with") return with();
    if (name.text == "filter") return capture(expressions_.filters(captured()), "endfilter");
    if (name.text == "generation") return {Statement::Kind::scope, {}, {separate_body("endgeneration")}};
    if (name.text == "break" || name.text == "continue") {
      if (!in_loop_) throw Fault{fmt::format("\"{}\" is outside a loop", name.text), name.line};
      return {name.text == "break" ? Statement::Kind::break_loop : Statement::Kind::continue_loop};
    }
    const bool closes = name.text.starts_with("end") || name.text == "else" || name.text == "elif";
    throw Fault{fmt::format("{} tag \"{}\"", closes ? "unexpected" : "unsupported", name.text), name.line};
  }

  Statement branch() {
    Statement statement{Statement::Kind::branch};
    do {
      statement.expressions.push_back(expressions_.expression_or_tuple(/*with_conditional=*/false));
      end_header();
      statement.bodies.push_back(body({"elif", "else", "endif"}));
    } while (tokens_.skip("elif"));
    statement.bodies.push_back(else_body("endif"));
    return statement;
  }

  Statement loop() {
    Statement statement{Statement::Kind::loop, operands_of(expressions_.target())};
    tokens_.expect("in");
    statement.expressions.push_back(expressions_.expression_or_tuple(/*with_conditional=*/false));
    if (tokens_.skip("if")) statement.expressions.push_back(expressions_.expression());
    if (tokens_.at("recursive")) throw Fault{"\"recursive\" loops are not supported", tokens_.peek().line};
    end_header();
    const bool was_in_loop = std::exchange(in_loop_, true);
    statement.bodies.push_back(body({"else", "endfor"}));
    in_loop_ = was_in_loop;
    statement.bodies.push_back(else_body("endfor"));
    return statement;
  }

  // Jinja lets a colon end it, as in Python.
  void end_header() {
    tokens_.skip(":");
    close();
  }

  Body else_body(std::string_view end) {
    if (tokens_.take().text != "else") return {};
    tokens_.skip(":");
    return last_body(end);
  }

  Statement set() {
    Expression target = expressions_.target();
    if (tokens_.skip("="))
      return {Statement::Kind::set, operands_of(std::move(target), expressions_.expression_or_tuple())};
    Statement statement =
        capture(tokens_.skip("|") ? expressions_.filters(captured()) : captured(), "endset");
    statement.expressions.push_back(std::move(target));
    return statement;
  }

  Expression captured() const { return {.kind = Expression::Kind::captured, .line = tokens_.peek().line}; }

  Statement capture(Expression value, std::string_view end) {
    Statement statement{Statement::Kind::capture, operands_of(std::move(value))};
    statement.bodies.push_back(last_body(end));
    return statement;
  }

  Statement macro() {
    Statement statement{Statement::Kind::macro, operands_of(expressions_.variable())};
    tokens_.expect("(");
    while (!tokens_.at(")")) {
      statement.expressions.push_back(expressions_.variable());
      statement.expressions.push_back(tokens_.skip("=") ? expressions_.expression() : Expression{});
      if (!tokens_.skip(",")) break;
    }
    tokens_.expect(")");
    statement.bodies.push_back(separate_body("endmacro"));
    return statement;
  }

  Statement with() {
    Statement statement{Statement::Kind::scope};
    while (!tokens_.at(Token::Kind::close)) {
      if (!statement.expressions.empty()) tokens_.expect(",");
      statement.expressions.push_back(expressions_.target());
      tokens_.expect("=");
      statement.expressions.push_back(expressions_.expression());
    }
    statement.bodies.push_back(last_body("endwith"));
    return statement;
  }

  TokenReader tokens_;
  ExpressionParser expressions_;
  int nesting_ = 0;
  int last_tag_line_ = 1;
  bool in_loop_ = false;
};

// As in Jinja, an unknown filter or test under a condition fails only if it is reached: real templates keep
// branches for other runtimes.
void refuse_unknown(const Expression& expression) {
  if (expression.kind == Expression::Kind::conditional) return;
  if (expression.kind == Expression::Kind::filter && !expression.builtin)
    throw Fault{expression.name, expression.line};
  for (const Expression& operand : expression.operands) refuse_unknown(operand);
}

void refuse_unknown(const Body& body) {
  for (const Statement& statement : body) {
    if (statement.kind == Statement::Kind::branch) continue;
    for (const Expression& expression : statement.expressions) refuse_unknown(expression);
    for (const Body& inner : statement.bodies) refuse_unknown(inner);
  }
}

}  // namespace

Template parse(std::string_view source) {
  if (source.size() > max_source_bytes) {
    throw Fault{fmt::format("the template is over the limit of {} bytes", with_commas(max_source_bytes))};
  }
  Template result{.symbols = {{"loop", loop_symbol}}};
  result.body = Parser{source, result}.body({});
  refuse_unknown(result.body);
  return result;
}

}  // namespace inferometer::expr::jinja
