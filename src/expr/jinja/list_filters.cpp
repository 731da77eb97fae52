#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <list>

#include "base/number.hpp"
#include "expr/jinja/builtins.hpp"
#include "expr/jinja/operators.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"

// The filters of lists and dicts.
namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;

// Follows a path such as "function.name" or "calls.0". With no path, it is the item itself.
Value attribute_of(Value item, const Value& path, Budget& budget) {
  if (!path.is_text()) return path.is_given() ? get_item(item, path) : item;
  for (const std::string_view part : split(path.text(), ".", -1, Side::left)) {
    budget.spend_bytes(part.size() + item.own_size());
    const auto index = parse_number<std::int64_t>(part);
    item = get_item(item, index ? Value::integer(*index) : Value::string(std::string{part}));
  }
  return item;
}

// Each item after the key that it is compared by.
Entries with_keys(const Value& self, const Value& attribute, const Value& case_sensitive, Budget& budget) {
  const Value list = to_list(self);
  budget.spend_bytes(list.deep_size() * std::bit_width(list.items().size()));
  Entries keyed;
  for (const Value& item : list.items()) {
    Value key = attribute_of(item, attribute, budget);
    if (key.is_text() && !case_sensitive.is_true()) key = Value::string(change_case(key.text(), Case::lower));
    keyed.emplace_back(std::move(key), item);
  }
  return keyed;
}

Value sorted(const Entries& unsorted, bool reverse) {
  // A list's sort is stable, and stays in bounds when NaN leaves the keys without an order.
  std::list<Entries::value_type> keyed{unsorted.begin(), unsorted.end()};
  keyed.sort([&](const auto& a, const auto& b) {
    return !equal(a.first, b.first) && (reverse ? less(b.first, a.first) : less(a.first, b.first));
  });
  Items items;
  for (auto& entry : keyed) items.push_back(std::move(entry.second));
  return Value::list(std::move(items));
}

Value sort(const Value& self, const Arguments& arguments) {
  const auto [reverse, case_sensitive, attribute] = arguments.bind("reverse", "case_sensitive", "attribute");
  return sorted(with_keys(self, attribute, case_sensitive, arguments.budget), reverse.is_true());
}

Value dictsort(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, by, reverse] = arguments.bind("case_sensitive", "by", "reverse");
  const Value place = Value::integer(by.is_defined() && by.text() == "value" ? 1 : 0);
  return sorted(with_keys(pairs_of(self.entries()), place, case_sensitive, arguments.budget),
                reverse.is_true());
}

Value unique(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, attribute] = arguments.bind("case_sensitive", "attribute");
  Items seen;
  Items items;
  for (const auto& entry : with_keys(self, attribute, case_sensitive, arguments.budget)) {
    arguments.budget.spend_bytes(seen.size() * (sizeof(Value) + entry.first.deep_size()));
    if (std::ranges::any_of(seen, [&](const Value& key) { return equal(key, entry.first); })) continue;
    seen.push_back(entry.first);
    items.push_back(entry.second);
  }
  return Value::list(std::move(items), Type::generator);
}

template <bool largest>
Value extreme(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, attribute] = arguments.bind("case_sensitive", "attribute");
  return get_item(sorted(with_keys(self, attribute, case_sensitive, arguments.budget), largest),
                  Value::integer(0));
}

Value length(const Value& self) {
  if (self.is_text()) return Value::integer(static_cast<std::int64_t>(count_characters(self.text())));
  return Value::integer(std::ssize(to_list(self).items()));
}

Value list(const Value& self) { return Value::list(to_list(self).items()); }

template <int index>
Value item_at(const Value& self) {
  return get_item(list(self), Value::integer(index));
}

Value reverse(const Value& self) {
  Value reversed =
      get_slice(self.is_text() ? self : to_list(self), Value::none(), Value::none(), Value::integer(-1));
  if (self.is_text()) return reversed;
  return Value::list(reversed.items(), self.is(Type::generator) ? Type::list : Type::generator);
}

Value dict_items(const Value& self) {
  return Value::list(self.is_defined() ? pairs_of(self.entries()).items() : Items{}, Type::generator);
}

Value join_items(const Value& self, const Arguments& arguments) {
  const auto [separator, attribute] = arguments.bind("d", "attribute");
  const Value all = to_list(self);
  std::string text;
  for (const Value& item : all.items()) {
    if (&item != all.items().data()) append_text(text, separator);
    append_text(text, attribute_of(item, attribute, arguments.budget));
  }
  return Value::string(std::move(text));
}

Value sum(const Value& self, const Arguments& arguments) {
  const auto [attribute, start] = arguments.bind("attribute", "start");
  const Value all = to_list(self);
  Value total = start.is_defined() ? start : Value::integer(0);
  for (const Value& item : all.items()) {
    total = apply(Operator::add, total, attribute_of(item, attribute, arguments.budget));
    arguments.budget.spend_bytes(total.own_size());
  }
  return total;
}

// The filter or test that an argument names, with the arguments after that one.
auto named_call(const Arguments& arguments, std::size_t at, Builtin (*find)(std::string_view)) {
  const std::string& name = arguments.positional[at].text();
  const Builtin call = find(name);
  if (!call) throw Fault{fmt::format("unknown {} \"{}\"", find == find_test ? "test" : "filter", name)};
  // Each "map" among the arguments is a level of recursion.
  if (arguments.positional.size() > max_nesting) throw Fault{"too many arguments"};
  const auto first = arguments.positional.begin() + static_cast<std::ptrdiff_t>(at) + 1;
  return [call, rest = Arguments{arguments.budget, {first, arguments.positional.end()}, arguments.named}](
             const Value& item) {
    Value result = call(item, rest);
    rest.budget.spend_bytes(item.deep_size() + result.deep_size());
    return result;
  };
}

// Jinja's `map` and `select` take anything false, such as none, for an empty list.
Value list_or_empty(const Value& self) { return to_list(self.is_true() ? self : Value{}); }

Value map(const Value& self, const Arguments& arguments) {
  Items mapped = list_or_empty(self).items();
  if (arguments.positional.empty()) {
    const auto [attribute, fallback] = arguments.bind("attribute", "default");
    if (!attribute.is_defined()) throw Fault{"map needs a filter or an attribute"};
    for (Value& item : mapped) {
      item = attribute_of(item, attribute, arguments.budget);
      if (!item.is_defined() && fallback.is_given()) item = fallback;
    }
  } else {
    std::ranges::transform(mapped, mapped.begin(), named_call(arguments, 0, find_filter));
  }
  return Value::list(std::move(mapped), Type::generator);
}

template <bool by_attribute, bool wanted>
Value select(const Value& self, const Arguments& arguments) {
  constexpr std::size_t test_at = by_attribute ? 1 : 0;
  if (by_attribute && arguments.positional.empty()) throw Fault{"the attribute to test is missing"};
  const Value attribute = by_attribute ? arguments.positional[0] : Value{};
  const auto test = arguments.positional.size() > test_at
                        ? std::optional{named_call(arguments, test_at, find_test)}
                        : std::nullopt;
  Items kept = list_or_empty(self).items();
  std::erase_if(kept, [&](const Value& item) {
    const Value tested = attribute_of(item, attribute, arguments.budget);
    return (test ? (*test)(tested) : tested).is_true() != wanted;
  });
  return Value::list(std::move(kept), Type::generator);
}

constexpr auto list_filters = std::to_array<NamedBuiltin>({
    {"count", plain<length>},
    {"dictsort", dictsort},
    {"first", plain<item_at<0>>},
    {"items", plain<dict_items>},
    {"join", join_items},
    {"last", plain<item_at<-1>>},
    {"length", plain<length>},
    {"list", plain<list>},
    {"map", map},
    {"max", extreme<true>},
    {"min", extreme<false>},
    {"reject", select<false, false>},
    {"rejectattr", select<true, false>},
    {"reverse", plain<reverse>},
    {"select", select<false, true>},
    {"selectattr", select<true, true>},
    {"sort", sort},
    {"sum", sum},
    {"unique", unique},
});

}  // namespace

Builtin find_list_filter(std::string_view name) { return find_in(list_filters, name); }

}  // namespace inferometer::expr::jinja
