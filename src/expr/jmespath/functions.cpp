#include "expr/jmespath/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/text.hpp"
#include "base/utf8.hpp"

namespace inferometer::expr::jmespath {

class Call;

struct Function {
  std::string_view name;
  std::string_view parameters;  // "v" for a value and "&" for an expression; a last "+" allows more values.
  Value (*run)(const Call&);
};

// A call's arguments, each checked as it is taken.
class Call {
 public:
  Call(Interpreter& interpreter, const Node& node, const Value& current)
      : interpreter_{interpreter}, node_{node} {
    for (const Node& child : node.children) {
      values_.push_back(child.kind == Node::Kind::reference ? Value{} : interpreter.evaluate(child, current));
      spend(values_.back().weight());
    }
  }

  const Array& all() const { return values_; }
  const Value& operator[](std::size_t index) const { return values_[index]; }
  const std::string& string(std::size_t index) const { return need(values_[index], Type::string).string(); }
  const Array& array(std::size_t index) const { return need(values_[index], Type::array).array(); }
  const Object& object(std::size_t index) const { return need(values_[index], Type::object).object(); }

  const Value& need(const Value& value, Type type) const {
    if (value.is(type)) return value;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
    throw Fault{node_.offset, fmt::format("{}() got {} in place of {}", node_.function->name,
                                          name_of(value.type()), name_of(type))};
  }

  // The expression at `index` on each item.
  Array map(std::size_t index, const Array& items) const {
    Array results;
    for (const Value& item : items) {
      results.push_back(interpreter_.evaluate(node_.children[index], item));
      spend(results.back().weight());
    }
    return results;
  }

  // What orders the first argument's items: all numbers or all strings.
  Array sort_keys() const {
    Array keys = values_.size() == 1 ? array(0) : map(1, array(0));
    for (const Value& key : keys) need(key, keys.front().is(Type::string) ? Type::string : Type::number);
    return keys;
  }

  // Keeps infinities out, and so every number stays JSON and has an order.
  Value finite(double number) const {
    if (!std::isfinite(number)) throw Fault{node_.offset, "the result is too large for a number"};
    return Value{number};
  }

  void spend(std::uint64_t steps) const { interpreter_.spend(node_, steps); }

 private:
  Interpreter& interpreter_;
  const Node& node_;
  Array values_;
};

namespace {

Value count(std::size_t size) { return Value{static_cast<std::int64_t>(size)}; }

Value whole(double number) {
  return std::abs(number) < 0x1p63 ? Value{static_cast<std::int64_t>(number)} : Value{number};
}

Value absolute(const Call& call) {
  const Value& value = call.need(call[0], Type::number);
  if (value.is_integer() && value.number() > -0x1p63) return Value{std::abs(value.integer())};
  return Value{std::abs(value.number())};
}

template <bool Up>
Value rounded(const Call& call) {
  const Value& value = call.need(call[0], Type::number);
  if (value.is_integer()) return value;
  return whole(Up ? std::ceil(value.number()) : std::floor(value.number()));
}

Value sum(const Call& call) {
  Value total = count(0);
  for (const Value& item : call.array(0)) {
    const double rough = total.number() + call.need(item, Type::number).number();
    const bool exact = total.is_integer() && item.is_integer() && std::abs(rough) < 0x1p62;
    total = exact ? Value{total.integer() + item.integer()} : call.finite(rough);
  }
  return total;
}

Value average(const Call& call) {
  const std::size_t size = call.array(0).size();
  return size == 0 ? Value{} : Value{sum(call).number() / static_cast<double>(size)};
}

Value contains(const Call& call) {
  if (call[0].is(Type::array)) return Value{std::ranges::count(call.array(0), call[1]) > 0};
  const std::string& text = call.string(0);
  const std::string& part = call.string(1);
  // Unlike std::string::find, this never takes the product of the two lengths.
  return Value{::memmem(text.data(), text.size(), part.data(), part.size()) != nullptr};
}

Value join(const Call& call) {
  const std::string& glue = call.string(0);
  const Array& items = call.array(1);
  call.spend(glue.size() * items.size() / text_bytes_per_step);
  std::string text;
  for (const Value& item : items) {
    text.append(&item == items.data() ? "" : glue).append(call.need(item, Type::string).string());
  }
  return Value{std::move(text)};
}

Value keys(const Call& call) {
  Array names;
  for (const auto& member : call.object(0)) names.emplace_back(member.first);
  return Value{std::move(names)};
}

Value length(const Call& call) {
  if (call[0].is(Type::object)) return count(call.object(0).size());
  if (!call[0].is(Type::string)) return count(call.array(0).size());
  const std::string& text = call.string(0);
  return Value{std::int64_t{std::ssize(text) - std::ranges::count_if(text, is_utf8_continuation)}};
}

bool is_less(const Value& a, const Value& b) { return std::is_lt(compare(a, b)); }

template <bool Largest>
Value extreme(const Call& call) {
  const Array by = call.sort_keys();
  if (by.empty()) return {};
  const auto found = Largest ? std::ranges::max_element(by, is_less) : std::ranges::min_element(by, is_less);
  return call.array(0)[static_cast<std::size_t>(found - by.begin())];
}

Value sorted(const Call& call) {
  const Array by = call.sort_keys();
  std::vector<std::size_t> order(by.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) { return is_less(by[a], by[b]); });
  Array items;
  for (const std::size_t index : order) items.push_back(call.array(0)[index]);
  return Value{std::move(items)};
}

Value merge(const Call& call) {
  Object merged;
  for (std::size_t i = 0; i < call.all().size(); ++i) {
    call.spend(merged.size() * call.object(i).size() / 16);
    for (const auto& [key, value] : call.object(i)) put(merged, key, value);
  }
  return Value{std::move(merged)};
}

Value not_null(const Call& call) {
  const auto found = std::ranges::find_if(call.all(), [](const Value& item) { return !item.is(Type::null); });
  return found == call.all().end() ? Value{} : *found;
}

Value reversed(const Call& call) {
  if (!call[0].is(Type::string)) return Value{Array(call.array(0).rbegin(), call.array(0).rend())};
  std::string_view rest = call.string(0);
  std::string text(rest.size(), ' ');
  while (!rest.empty()) {
    const std::size_t size = read_utf8(rest).size;
    rest.copy(&text[rest.size() - size], size);
    rest.remove_prefix(size);
  }
  return Value{std::move(text)};
}

template <class Number>
std::optional<Number> read_all(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

Value to_number(const Call& call) {
  if (!call[0].is(Type::string)) return call[0].is(Type::number) ? call[0] : Value{};
  std::string_view text = trim(call.string(0));
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto integer = read_all<std::int64_t>(text)) return Value{*integer};
  const auto real = read_all<double>(text);
  return real && std::isfinite(*real) ? Value{*real} : Value{};
}

constexpr auto functions = std::to_array<Function>({
    {"abs", "v", absolute},
    {"avg", "v", average},
    {"ceil", "v", rounded<true>},
    {"contains", "vv", contains},
    {"ends_with", "vv", [](const Call& call) { return Value{call.string(0).ends_with(call.string(1))}; }},
    {"floor", "v", rounded<false>},
    {"join", "vv", join},
    {"keys", "v", keys},
    {"length", "v", length},
    {"map", "&v", [](const Call& call) { return Value{call.map(0, call.array(1))}; }},
    {"max", "v", extreme<true>},
    {"max_by", "v&", extreme<true>},
    {"merge", "v+", merge},
    {"min", "v", extreme<false>},
    {"min_by", "v&", extreme<false>},
    {"not_null", "v+", not_null},
    {"reverse", "v", reversed},
    {"sort", "v", sorted},
    {"sort_by", "v&", sorted},
    {"starts_with", "vv", [](const Call& call) { return Value{call.string(0).starts_with(call.string(1))}; }},
    {"sum", "v", sum},
    {"to_array", "v", [](const Call& call) { return call[0].is(Type::array) ? call[0] : Value{call.all()}; }},
    {"to_number", "v", to_number},
    {"to_string", "v",
     [](const Call& call) { return call[0].is(Type::string) ? call[0] : Value{to_json(call[0])}; }},
    {"type", "v", [](const Call& call) { return Value{std::string{name_of(call[0].type())}}; }},
    {"values", "v", [](const Call& call) { return values_of(call.object(0)); }},
});

void check_arguments(const Function& function, const Node& call) {
  const bool takes_more = function.parameters.ends_with('+');
  const std::size_t needed = function.parameters.size() - (takes_more ? 1 : 0);
  const std::size_t given = call.children.size();
  if (given < needed || (given > needed && !takes_more)) {
    throw Fault{call.offset, fmt::format("{}() takes {}{}, not {}", function.name,
                                         takes_more ? "at least " : "", count_of(needed, "argument"), given)};
  }
  for (std::size_t i = 0; i < given; ++i) {
    const bool wants_reference = i < needed && function.parameters[i] == '&';
    if (wants_reference == (call.children[i].kind == Node::Kind::reference)) continue;
    throw Fault{call.offset, fmt::format("argument {} of {}() {} start with &", i + 1, function.name,
                                         wants_reference ? "must" : "cannot")};
  }
}

}  // namespace

const Function& resolve_function(std::string_view name, const Node& call) {
  std::vector<std::string_view> names;
  for (const Function& function : functions) {
    names.push_back(function.name);
    if (function.name != name) continue;
    check_arguments(function, call);
    return function;
  }
  const auto meant = near_miss(name, names);
  throw Fault{call.offset, fmt::format("there is no function {}(){}", excerpt(name, 40),
                                       meant ? fmt::format("; did you mean {}()?", *meant) : "")};
}

Value call_function(Interpreter& interpreter, const Node& call, const Value& current) {
  return call.function->run(Call{interpreter, call, current});
}

Value values_of(const Object& members) {
  Array values;
  for (const auto& member : members) values.push_back(member.second);
  return Value{std::move(values)};
}

}  // namespace inferometer::expr::jmespath
