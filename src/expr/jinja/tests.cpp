#include "expr/jinja/builtins.hpp"
#include "expr/jinja/operators.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"

// What follows "is" in a template.
namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;

template <Type... types>
Value has_type(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return Value::boolean((self.is(types) || ...));
}

Value is_defined(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return Value::boolean(self.is_defined());
}

template <bool truth>
Value is_boolean(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return Value::boolean(self.is_same(Value::boolean(truth)));
}

template <int remainder>
Value has_parity(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return Value::boolean(apply(Operator::modulo, self, Value::integer(2)).as_real() == remainder);
}

template <Case style>
Value has_case(const Value& self, const Arguments& arguments) {
  arguments.bind();
  const std::string text = to_text(self);
  const Case other = style == Case::lower ? Case::upper : Case::lower;
  return Value::boolean(change_case(text, style) == text && change_case(text, other) != text);
}

template <Operator op>
Value compares(const Value& self, const Arguments& arguments) {
  const auto [other] = arguments.bind("other");
  arguments.budget.spend_bytes(other.deep_size());
  return apply(op, self, other);
}

Value is_divisible(const Value& self, const Arguments& arguments) {
  return Value::boolean(!apply(Operator::modulo, self, arguments.bind("num")[0]).is_true());
}

Value is_same(const Value& self, const Arguments& arguments) {
  return Value::boolean(self.is_same(arguments.bind("other")[0]));
}

constexpr auto tests = std::to_array<NamedBuiltin>({
    {"defined", is_defined},
    {"undefined", has_type<Type::undefined>},
    {"none", has_type<Type::none>},
    {"boolean", has_type<Type::boolean>},
    {"integer", has_type<Type::integer>},
    {"float", has_type<Type::real>},
    {"number", has_type<Type::boolean, Type::integer, Type::real>},
    {"string", has_type<Type::string, Type::markup>},
    {"mapping", has_type<Type::dict>},
    // Jinja's undefined value is an empty sequence.
    {"sequence", has_type<Type::undefined, Type::string, Type::markup, Type::list, Type::tuple, Type::dict>},
    {"iterable", has_type<Type::undefined, Type::string, Type::markup, Type::list, Type::tuple, Type::dict,
                          Type::generator, Type::loop>},
    {"callable", has_type<Type::undefined, Type::macro, Type::method, Type::loop>},
    {"true", is_boolean<true>},
    {"false", is_boolean<false>},
    {"even", has_parity<0>},
    {"odd", has_parity<1>},
    {"divisibleby", is_divisible},
    {"lower", has_case<Case::lower>},
    {"upper", has_case<Case::upper>},
    {"sameas", is_same},
    {"in", compares<Operator::in>},
    {"==", compares<Operator::equal>},
    {"eq", compares<Operator::equal>},
    {"equalto", compares<Operator::equal>},
    {"!=", compares<Operator::not_equal>},
    {"ne", compares<Operator::not_equal>},
    {"<", compares<Operator::less>},
    {"lt", compares<Operator::less>},
    {"lessthan", compares<Operator::less>},
    {"<=", compares<Operator::less_equal>},
    {"le", compares<Operator::less_equal>},
    {">", compares<Operator::greater>},
    {"gt", compares<Operator::greater>},
    {"greaterthan", compares<Operator::greater>},
    {">=", compares<Operator::greater_equal>},
    {"ge", compares<Operator::greater_equal>},
});

}  // namespace

Builtin find_test(std::string_view name) { return find_in(tests, name); }

}  // namespace inferometer::expr::jinja
