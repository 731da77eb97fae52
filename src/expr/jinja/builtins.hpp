#pragma once

#include <array>
#include <span>
#include <string_view>

#include "expr/jinja/value.hpp"

namespace inferometer::expr::jinja {

struct Arguments {
  Budget& budget;
  Items positional;
  Entries named;

  // Matches them to a function's parameters. One that was not given is undefined.
  template <class... Names>
  std::array<Value, sizeof...(Names)> bind(const Names&... names) const {
    std::array<Value, sizeof...(Names)> values;
    bind_all(std::array<std::string_view, sizeof...(Names)>{names...}, values);
    return values;
  }
  void bind_all(std::span<const std::string_view> names, std::span<Value> values) const;
};

// A filter, test or method, called on `self`; or a function, for which `self` is undefined.
using Builtin = Value (*)(const Value& self, const Arguments& arguments);

// One that takes no arguments.
template <auto function>
Value plain(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return function(self);
}

struct NamedBuiltin {
  std::string_view name;
  Builtin call;
};

// Each is null if there is none of that name.
Builtin find_in(std::span<const NamedBuiltin> table, std::string_view name);
Builtin find_filter(std::string_view name);
Builtin find_list_filter(std::string_view name);
Builtin find_test(std::string_view name);
Builtin find_method(const Value& self, std::string_view name);
Builtin find_function(std::string_view name);

// What dict() and namespace() make of their arguments.
Entries entries_from(const Arguments& arguments);

}  // namespace inferometer::expr::jinja
