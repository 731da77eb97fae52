#include "expr/jmespath/interpreter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/characters.hpp"
#include "base/names.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"

namespace inferometer::expr::jmespath {

class Call;
using Type = Value::Kind;

namespace {

constexpr std::string_view type_name(Type type) {
  return name_list("null", "boolean", "number", "string", "array", "object")
      .at(static_cast<std::size_t>(type));
}

}  // namespace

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
    for (const Node& child : node.children)
      values_.push_back(child.kind == Node::Kind::reference ? &child.literal : &run(child, current));
  }

  const std::vector<const Value*>& all() const { return values_; }
  const Value& operator[](std::size_t index) const { return *values_[index]; }
  const std::string& string(std::size_t index) const { return need(*values_[index], Type::text).text; }
  const Array& array(std::size_t index) const { return need(*values_[index], Type::list).children; }
  const Array& object(std::size_t index) const { return need(*values_[index], Type::object).children; }
  double number(const Value& value) const { return need(value, Type::number).number().value_or(0); }

  const Value& need(const Value& value, Type type) const {
    if (value.kind == type)
      return value;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
    throw fault(fmt::format("{}() got {} in place of {}", node_.function->name, type_name(value.kind),
                            type_name(type)));
  }

  // The expression at `index` on each item.
  Array map(std::size_t index, const Array& items) const {
    Array results;
    for (const Value& item : items) results.push_back(run(node_.children[index], item));
    return results;
  }

  // What orders the first argument's items: all numbers or all strings.
  Array sort_keys() const {
    Array keys = values_.size() == 1 ? array(0) : map(1, array(0));
    for (const Value& key : keys) need(key, keys.front().is_text() ? Type::text : Type::number);
    return keys;
  }

  Fault fault(const std::string& problem) const { return {node_.offset, problem}; }
  void spend(std::uint64_t steps) const { interpreter_.spend(node_, steps); }

 private:
  const Value& run(const Node& part, const Value& current) const {
    return interpreter_.weighed(node_, interpreter_.evaluate(part, current));
  }

  Interpreter& interpreter_;
  const Node& node_;
  std::vector<const Value*> values_;
};

namespace {

Value count(std::size_t size) { return json::integer(static_cast<std::int64_t>(size)); }

Value absolute(const Call& call) {
  const double number = call.number(call[0]);
  const auto whole = call[0].integer();
  return whole && number > -0x1p63 ? json::integer(std::abs(*whole)) : json::real(std::abs(number));
}

template <bool Up>
Value rounded(const Call& call) {
  if (call[0].integer()) return call[0];
  const double number = Up ? std::ceil(call.number(call[0])) : std::floor(call.number(call[0]));
  return std::abs(number) < 0x1p63 ? json::integer(static_cast<std::int64_t>(number)) : json::real(number);
}

Value sum(const Call& call) {
  std::optional<std::int64_t> exact = 0;
  double total = 0;
  for (const Value& item : call.array(0)) {
    total += call.number(item);
    // Keeps infinities out, and so every number stays JSON and has an order.
    if (!std::isfinite(total)) throw call.fault("the result is too large for a number");
    const auto whole = item.integer();
    exact = exact && whole && std::abs(total) < 0x1p62 ? std::optional{*exact + *whole} : std::nullopt;
    if (exact) total = static_cast<double>(*exact);
  }
  return exact ? json::integer(*exact) : json::real(total);
}

Value average(const Call& call) {
  const std::size_t size = call.array(0).size();
  return size == 0 ? Value{} : json::real(call.number(sum(call)) / static_cast<double>(size));
}

Value contains(const Call& call) {
  const auto is_wanted = [&](const Value& item) { return are_equal(item, call[1]); };
  if (call[0].is_list()) return json::boolean(std::ranges::any_of(call.array(0), is_wanted));
  const std::string& text = call.string(0);
  return json::boolean(jinja::find_text(text, call.string(1)) != npos);
}

Value join(const Call& call) {
  const std::string& glue = call.string(0);
  const Array& items = call.array(1);
  call.spend(glue.size() * items.size() / text_bytes_per_step);
  std::string text;
  for (const Value& item : items) {
    text.append(&item == items.data() ? "" : glue).append(call.need(item, Type::text).text);
  }
  return json::text(std::move(text));
}

Value keys(const Call& call) {
  Array names;
  for (const Value& member : call.object(0)) names.push_back(json::text(member.key));
  return json::list(std::move(names));
}

Value length(const Call& call) {
  if (call[0].is_object()) return count(call.object(0).size());
  if (!call[0].is_text()) return count(call.array(0).size());
  const std::string& text = call.string(0);
  return json::integer(std::ssize(text) - std::ranges::count_if(text, is_utf8_continuation));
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
  return json::list(std::move(items));
}

Value merge(const Call& call) {
  Value merged = json::object();
  for (std::size_t i = 0; i < call.all().size(); ++i) {
    call.spend(merged.children.size() * call.object(i).size() / 16);
    for (const Value& member : call.object(i)) merged.put(member.key, member);
  }
  return merged;
}

Value not_null(const Call& call) {
  const auto found = std::ranges::find_if(call.all(), &Value::is_set);
  return found == call.all().end() ? Value{} : **found;
}

Value reversed(const Call& call) {
  if (!call[0].is_text()) return json::list({call.array(0).rbegin(), call.array(0).rend()});
  std::string text = call.string(0);
  std::size_t end = text.size();
  each_character(call.string(0), [&](char32_t, std::string_view bytes) {
    bytes.copy(&text[end -= bytes.size()], bytes.size());
  });
  return json::text(std::move(text));
}

// Compact and in ASCII, as Python writes it.
Value to_string(const Call& call) try {
  if (call[0].is_text()) return call[0];
  return json::text(jinja::to_json(jinja::from_json(call[0]),
                                   {.ensure_ascii = true, .item_separator = ",", .key_separator = ":"}));
} catch (const jinja::Fault& fault) {
  throw call.fault(fault.what());
}

Value to_number(const Call& call) {
  if (!call[0].is_text()) return call[0].is_number() ? call[0] : Value{};
  std::string_view text = trim(call.string(0));
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto integer = parse_number<std::int64_t>(text)) return json::integer(*integer);
  const auto real = parse_number<double>(text);
  return real && std::isfinite(*real) ? json::real(*real) : Value{};
}

constexpr auto functions = std::to_array<Function>({
    {"abs", "v", absolute},
    {"avg", "v", average},
    {"ceil", "v", rounded<true>},
    {"contains", "vv", contains},
    {"ends_with", "vv",
     [](const Call& call) { return json::boolean(call.string(0).ends_with(call.string(1))); }},
    {"floor", "v", rounded<false>},
    {"join", "vv", join},
    {"keys", "v", keys},
    {"length", "v", length},
    {"map", "&v", [](const Call& call) { return json::list(call.map(0, call.array(1))); }},
    {"max", "v", extreme<true>},
    {"max_by", "v&", extreme<true>},
    {"merge", "v+", merge},
    {"min", "v", extreme<false>},
    {"min_by", "v&", extreme<false>},
    {"not_null", "v+", not_null},
    {"reverse", "v", reversed},
    {"sort", "v", sorted},
    {"sort_by", "v&", sorted},
    {"starts_with", "vv",
     [](const Call& call) { return json::boolean(call.string(0).starts_with(call.string(1))); }},
    {"sum", "v", sum},
    {"to_array", "v", [](const Call& call) { return call[0].is_list() ? call[0] : json::list({call[0]}); }},
    {"to_number", "v", to_number},
    {"to_string", "v", to_string},
    {"type", "v", [](const Call& call) { return json::text(std::string{type_name(call[0].kind)}); }},
    {"values", "v", [](const Call& call) { return json::list(call.object(0)); }},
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

}  // namespace inferometer::expr::jmespath
