#include "expr/jinja/builtins.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/date_text.hpp"
#include "base/text.hpp"
#include "expr/jinja/printing.hpp"

namespace inferometer::expr::jinja {

void Arguments::bind_all(std::span<const std::string_view> names, std::span<Value> values) const {
  if (positional.size() > names.size()) {
    throw Fault{fmt::format("too many arguments: {} for at most {}", positional.size(), names.size())};
  }
  std::ranges::copy(positional, values.begin());
  for (const auto& [name, value] : named) {
    const auto at = static_cast<std::size_t>(std::ranges::find(names, name.text()) - names.begin());
    if (at == names.size()) throw Fault{fmt::format("unknown argument \"{}\"", name.text())};
    if (at < positional.size()) throw Fault{fmt::format("the argument \"{}\" is given twice", name.text())};
    values[at] = value;
  }
}

Builtin find_in(std::span<const NamedBuiltin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &NamedBuiltin::name);
  return found == table.end() ? nullptr : found->call;
}

Entries entries_from(const Arguments& arguments) {
  if (arguments.positional.size() > 1) throw Fault{"expected one dict or list of pairs, and named arguments"};
  Entries entries;
  const auto add = [&](const Value& key, const Value& value) {
    arguments.budget.spend(1 + entries.size());
    set_entry(entries, key, value);
  };
  for (const Value& given : arguments.positional) {
    const Value pairs = given.is(Value::Type::dict) ? pairs_of(given.entries()) : given;
    for (const Value& pair : pairs.items()) {
      if (pair.items().size() != 2) throw Fault{"expected a pair of key and value"};
      add(pair.items()[0], pair.items()[1]);
    }
  }
  for (const auto& [name, value] : arguments.named) add(name, value);
  return entries;
}

namespace {

Value range(const Value& /*self*/, const Arguments& arguments) {
  const auto [first, second, third] = arguments.bind("start", "stop", "step");
  const bool has_start = arguments.positional.size() > 1;
  const std::int64_t stop = (has_start ? second : first).as_integer();
  const std::int64_t step = third.is_defined() ? third.as_integer() : 1;
  if (step == 0) throw Fault{"the step of range() is zero"};
  Items items;
  for (std::int64_t i = has_start ? first.as_integer() : 0; step > 0 ? i < stop : i > stop;) {
    if (std::ssize(items) == max_range)
      throw Fault{fmt::format("range() is over the limit of {} items", max_range)};
    items.push_back(Value::integer(i));
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return Value::list(std::move(items));
}

Value dict(const Value& /*self*/, const Arguments& arguments) { return Value::dict(entries_from(arguments)); }

Value raise_exception(const Value& /*self*/, const Arguments& arguments) {
  const auto [message] = arguments.bind("message");
  throw Fault{"the template refuses this conversation: " + excerpt(to_text(message), 1000)};
}

Value strftime_now(const Value& /*self*/, const Arguments& arguments) {
  const auto [format] = arguments.bind("format");
  std::string text = local_text(std::chrono::system_clock::now(), format.text().c_str());
  if (text.empty() && !format.text().empty())
    throw Fault{"strftime_now() gives nothing, or over 1,023 bytes"};
  return Value::string(std::move(text));
}

constexpr auto functions = std::to_array<NamedBuiltin>(
    {{"range", range}, {"dict", dict}, {"raise_exception", raise_exception}, {"strftime_now", strftime_now}});

}  // namespace

Builtin find_function(std::string_view name) { return find_in(functions, name); }

}  // namespace inferometer::expr::jinja
