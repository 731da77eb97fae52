#pragma once

#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>

#include "expr/jinja/scopes.hpp"
#include "expr/jinja/syntax.hpp"

namespace inferometer::expr::jinja {

// One rendering of a template.
class Interpreter {
 public:
  explicit Interpreter(const Template& program, std::uint64_t max_steps = default_max_steps)
      : program_{program}, scopes_{program.symbols.size()}, budget_{max_steps} {}

  void define(std::string_view name, const Value& value);
  // Throws a Fault with its line.
  std::string render();

 private:
  enum class Flow : std::uint8_t { next, break_loop, continue_loop };

  // In interpreter.cpp.
  Flow run(const Body& body);
  Flow run(const Statement& statement);
  Flow run_branch(const Statement& statement);
  Flow run_loop(const Statement& statement);
  Flow run_scope(const Statement& statement);
  Flow run_capture(const Statement& statement);
  Value items_of_loop(const Statement& statement);
  Value call_macro(const Value& macro, const Arguments& arguments);
  void assign(const Expression& target, const Value& value);
  void print(const Value& value);
  Value take_output(std::size_t from);

  // In evaluation.cpp.
  Value evaluate(const Expression& expression);
  Value look_up(const Expression& variable) const;
  Value collect(const Expression& expression);
  Value access(const Expression& expression);
  Value compare(const Expression& expression);
  Value operate(const Expression& expression, const Value& left, const Value& right);
  Value call(const Expression& expression);
  Value call_builtin(Builtin builtin, const Value& self, const Expression& expression);
  Arguments arguments_of(const Expression& expression);

  const Template& program_;
  Scopes scopes_;
  Budget budget_;
  std::forward_list<Entries> namespaces_;
  std::string output_;
  Value captured_;
  int depth_ = 0;
  int line_ = 0;
};

}  // namespace inferometer::expr::jinja
