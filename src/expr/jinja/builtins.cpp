#include "expr/jinja/builtins.hpp"

#include <fmt/core.h>

#include <algorithm>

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

}  // namespace inferometer::expr::jinja
