#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"

namespace inferometer::config {

// Where a value was written: a file and a line, or a flag.
struct Origin {
  std::string source;
  std::uint64_t line = 0;
  bool is_flag = false;

  Diagnostic diagnostic(std::string problem, std::string hint = {}) const;
};

// A YAML or JSON value that remembers where it came from.
struct Node {
  enum class Kind : std::uint8_t { null, boolean, integer, real, text, list, map };

  Kind kind = Kind::null;
  std::string text;  // A scalar as it was spelled; once checked, its one standard spelling.
  std::vector<Node> children;
  std::string key;   // In the parent map.
  std::string path;  // Such as "load.stages[0].rate". Set by the check.
  Origin origin;
  bool written = true;  // False for a default.
  bool faulty = false;  // The check refused it, or something inside it.

  bool is_set() const { return kind != Kind::null; }
  bool is_map() const { return kind == Kind::map; }
  bool is_scalar() const { return is_set() && kind != Kind::list && !is_map(); }

  // Both take one key, which may hold dots.
  const Node* find(std::string_view name) const;
  Node* find(std::string_view name);
  // Replaces the child that has the same key, or appends.
  Node& put(Node child);

  // These take a dotted path. One that leads nowhere gives a null.
  const Node& operator[](std::string_view dotted) const;
  // Creates the maps on the way, with the origin `from`.
  Node& reach(std::string_view dotted, const Origin& from);
  // The key must exist, as each declared key of a checked block does.
  Node& at(std::string_view name);
  void erase(std::string_view name);

  // Takes the value of `other` and keeps its own place in the tree.
  void assign(Node other);
  void clear() { assign({}); }

  // The values of checked nodes. A null is false, and is absent from the optional forms.
  bool is_true() const { return text == "true"; }
  std::int64_t integer() const { return optional_integer().value(); }
  double number() const { return optional_number().value(); }
  Duration seconds() const { return from_seconds(number()); }
  std::optional<std::int64_t> optional_integer() const;
  std::optional<double> optional_number() const;
  std::optional<Duration> optional_seconds() const;
};

Node text_node(std::string text, Origin origin = {});
Node integer_node(std::int64_t value);
Node number_node(double value);

// Maps merge by key; lists, scalars and nulls replace.
void merge(Node& base, Node layer);

bool same_value(const Node& a, const Node& b);

// "a.b" from "a" and "b"; "b" from "" and "b".
std::string join_path(std::string_view parent, std::string_view key);

}  // namespace inferometer::config
