#include <algorithm>

#include "base/text.hpp"
#include "expr/jinja/builtins.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"

// The methods of Python's types that change nothing. transformers forbids the others, such as list.append.
namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;

std::optional<std::string_view> optional_text(const Value& value) {
  return value.is_given() ? std::optional<std::string_view>{value.text()} : std::nullopt;
}

std::int64_t limit_of(const Value& value) { return value.is_defined() ? value.as_integer() : -1; }

Value count_value(std::size_t count) { return Value::integer(static_cast<std::int64_t>(count)); }

Value list_of(const std::vector<std::string_view>& parts) {
  Items items;
  for (const std::string_view part : parts) items.push_back(Value::string(std::string{part}));
  return Value::list(std::move(items));
}

template <Side side>
Value strip_text(const Value& self, const Arguments& arguments) {
  const auto [characters] = arguments.bind("chars");
  return Value::string(std::string{strip(self.text(), side, optional_text(characters))});
}

template <Side from>
Value split_text(const Value& self, const Arguments& arguments) {
  const auto [separator, limit] = arguments.bind("sep", "maxsplit");
  return list_of(split(self.text(), optional_text(separator), limit_of(limit), from));
}

Value lines(const Value& self, const Arguments& arguments) {
  return list_of(split_lines(self.text(), arguments.bind("keepends")[0].is_true()));
}

bool has_edge(const Value& text, const Value& edge, Side side) {
  return side == Side::left ? text.text().starts_with(edge.text()) : text.text().ends_with(edge.text());
}

template <Side side>
Value has_any_edge(const Value& self, const Arguments& arguments) {
  const auto [edges] = arguments.bind("text");
  if (!edges.is(Type::tuple)) return Value::boolean(has_edge(self, edges, side));
  arguments.budget.spend_bytes(edges.deep_size());
  return Value::boolean(
      std::ranges::any_of(edges.items(), [&](const Value& e) { return has_edge(self, e, side); }));
}

template <Side side>
Value remove_edge(const Value& self, const Arguments& arguments) {
  const auto [edge] = arguments.bind("text");
  if (!has_edge(self, edge, side)) return self;
  const std::size_t size = edge.text().size();
  return Value::string(self.text().substr(side == Side::left ? size : 0, self.text().size() - size));
}

template <Case style>
Value in_case(const Value& self) {
  return Value::string(change_case(self.text(), style));
}

Value replace_text(const Value& self, const Arguments& arguments) {
  const auto [old_part, new_part, count] = arguments.bind("old", "new", "count");
  return Value::string(replace(self.text(), old_part.text(), new_part.text(), limit_of(count)));
}

template <Side from>
Value find(const Value& self, const Arguments& arguments) {
  const auto [part] = arguments.bind("sub");
  if (part.text().empty()) return count_value(from == Side::left ? 0 : count_characters(self.text()));
  const std::vector<std::string_view> halves = split(self.text(), part.text(), 1, from);
  return halves.size() == 1 ? Value::integer(-1) : count_value(count_characters(halves.front()));
}

Value count_text(const Value& self, const Arguments& arguments) {
  const auto [part] = arguments.bind("sub");
  if (part.text().empty()) return count_value(count_characters(self.text()) + 1);
  return count_value(split(self.text(), part.text(), -1, Side::left).size() - 1);
}

Value join(const Value& self, const Arguments& arguments) {
  const Value all = to_list(arguments.bind("iterable")[0]);
  std::string text;
  for (const Value& item : all.items()) {
    if (&item != all.items().data()) text += self.text();
    check_size(text.append(item.text()).size());
  }
  return Value::string(std::move(text));
}

Value is_digits(const Value& self) {
  return Value::boolean(self.is_true() && self.text().find_first_not_of("0123456789") == npos);
}

Value is_blank(const Value& self) {
  return Value::boolean(self.is_true() && strip(self.text(), Side::left).empty());
}

const Value& format_field(std::string_view field, std::size_t& next, const Arguments& arguments) {
  const bool numbered = field.size() == 1 && field[0] >= '0' && field[0] <= '9';
  if (field.empty() || numbered) {
    const std::size_t at = numbered ? static_cast<std::size_t>(field[0] - '0') : next++;
    if (at < arguments.positional.size()) return arguments.positional[at];
  } else if (const Value* value = find_entry(arguments.named, field)) {
    return *value;
  }
  throw Fault{"format() has no argument for {" + std::string{field} + "}, or does not support its options"};
}

Value format(const Value& self, const Arguments& arguments) {
  std::string_view rest = self.text();
  std::string text;
  std::size_t next = 0;
  for (std::size_t at = 0; (at = rest.find_first_of("{}")) != npos;) {
    text += rest.substr(0, at);
    rest.remove_prefix(at);
    std::size_t end = 1;
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      text += rest.front();
    } else {
      end = rest.find('}');
      if (end == 0 || end == npos) throw Fault{"format() found a brace without its partner"};
      append_text(text, format_field(rest.substr(1, end - 1), next, arguments));
    }
    rest.remove_prefix(end + 1);
  }
  return Value::string(text.append(rest));
}

Value get(const Value& self, const Arguments& arguments) {
  const auto [key, fallback] = arguments.bind("key", "default");
  if (const Value* value = find_entry(self.entries(), key)) return *value;
  return arguments.positional.size() == 1 && !fallback.is_defined() ? Value::none() : fallback;
}

Value items(const Value& self) { return pairs_of(self.entries()); }

Value values(const Value& self) {
  Items all;
  for (const auto& entry : self.entries()) all.push_back(entry.second);
  return Value::list(std::move(all));
}

Value copy(const Value& self) { return self; }

Value count_items(const Value& self, const Arguments& arguments) {
  const Value wanted = arguments.bind("value")[0];
  arguments.budget.spend_bytes(self.deep_size());
  return Value::integer(
      std::ranges::count_if(self.items(), [&](const Value& item) { return equal(item, wanted); }));
}

Value index(const Value& self, const Arguments& arguments) {
  const Value wanted = arguments.bind("value")[0];
  arguments.budget.spend_bytes(self.deep_size());
  const auto found =
      std::ranges::find_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
  if (found == self.items().end()) throw Fault{"index() did not find the value in the list"};
  return Value::integer(found - self.items().begin());
}

Value cycle(const Value& self, const Arguments& arguments) {
  if (arguments.positional.empty()) throw Fault{"cycle() needs values"};
  return arguments.positional[static_cast<std::size_t>(self.loop_index()) % arguments.positional.size()];
}

constexpr auto string_methods = std::to_array<NamedBuiltin>({
    {"capitalize", plain<in_case<Case::capitalized>>},
    {"count", count_text},
    {"endswith", has_any_edge<Side::right>},
    {"find", find<Side::left>},
    {"format", format},
    {"isdigit", plain<is_digits>},
    {"isspace", plain<is_blank>},
    {"join", join},
    {"lower", plain<in_case<Case::lower>>},
    {"lstrip", strip_text<Side::left>},
    {"removeprefix", remove_edge<Side::left>},
    {"removesuffix", remove_edge<Side::right>},
    {"replace", replace_text},
    {"rfind", find<Side::right>},
    {"rsplit", split_text<Side::right>},
    {"rstrip", strip_text<Side::right>},
    {"split", split_text<Side::left>},
    {"splitlines", lines},
    {"startswith", has_any_edge<Side::left>},
    {"strip", strip_text<Side::both>},
    {"title", plain<in_case<Case::title>>},
    {"upper", plain<in_case<Case::upper>>},
});
constexpr auto dict_methods = std::to_array<NamedBuiltin>({{"copy", plain<copy>},
                                                           {"get", get},
                                                           {"items", plain<items>},
                                                           {"keys", plain<to_list>},
                                                           {"values", plain<values>}});
constexpr auto list_methods =
    std::to_array<NamedBuiltin>({{"copy", plain<copy>}, {"count", count_items}, {"index", index}});

}  // namespace

Builtin find_method(const Value& self, std::string_view name) {
  if (self.is(Type::dict)) return find_in(dict_methods, name);
  if (self.is_text()) return find_in(string_methods, name);
  if (self.is_list()) return find_in(list_methods, name);
  return self.is(Type::loop) && name == "cycle" ? cycle : nullptr;
}

}  // namespace inferometer::expr::jinja
