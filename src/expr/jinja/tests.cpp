#include "expr/jinja/builtins.hpp"
#include "expr/jinja/operators.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"

// What follows "is" in a template.
namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;

template <Type... types>
Value has_type(const Value& self) {
  return Value::boolean((self.is(types) || ...));
}

Value is_defined(const Value& self) { return Value::boolean(self.is_defined()); }

template <bool truth>
Value is_boolean(const Value& self) {
  return Value::boolean(self.is_same(Value::boolean(truth)));
}

template <int remainder>
Value has_parity(const Value& self) {
  return Value::boolean(apply(Operator::modulo, self, Value::integer(2)).as_real() == remainder);
}

template <Case style>
Value has_case(const Value& self) {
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
    {"defined", plain<is_defined>},
    {"undefined", plain<has_type<Type::undefined>>},
    {"none", plain<has_type<Type::none>>},
    {"boolean", plain<has_type<Type::boolean>>},
    {"integer", plain<has_type<Type::integer>>},
    {"float", plain<has_type<Type::real>>},
    {"number", plain<has_type<Type::boolean, Type::integer, Type::real>>},
    {"string", plain<has_type<Type::string, Type::markup>>},
    {"mapping", plain<has_type<Type::dict>>},
    // Jinja's undefined value is an empty sequence.
    {"sequence",
     plain<has_type<Type::undefined, Type::string, Type::markup, Type::list, Type::tuple, Type::dict>>},
    {"iterable", plain<has_type<Type::undefined, Type::string, Type::markup, Type::list, Type::tuple,
                                Type::dict, Type::generator, Type::loop>>},
    {"callable", plain<has_type<Type::undefined, Type::macro, Type::method, Type::loop>>},
    {"true", plain<is_boolean<true>>},
    {"false", plain<is_boolean<false>>},
    {"even", plain<has_parity<0>>},
    {"odd", plain<has_parity<1>>},
    {"divisibleby", is_divisible},
    {"lower", plain<has_case<Case::lower>>},
    {"upper", plain<has_case<Case::upper>>},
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
