#include <algorithm>
#include <optional>

#include "expr/jinja/builtins.hpp"
#include "expr/jinja/operators.hpp"
#include "expr/jinja/strings.hpp"
#include "expr/slice.hpp"

namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;

Value loop_attribute(const Value& loop, std::string_view name) {
  const Items& items = loop.items();
  const std::int64_t index = loop.loop_index();
  const std::int64_t left = std::ssize(items) - index;
  if (name == "first") return Value::boolean(index == 0);
  if (name == "last") return Value::boolean(left == 1);
  if (name == "index0") return Value::integer(index);
  if (name == "index") return Value::integer(index + 1);
  if (name == "revindex") return Value::integer(left);
  if (name == "revindex0") return Value::integer(left - 1);
  if (name == "length") return Value::integer(std::ssize(items));
  if (name == "depth" || name == "depth0") return Value::integer(name == "depth" ? 1 : 0);
  if (name == "previtem" && index > 0) return items[static_cast<std::size_t>(index - 1)];
  if (name == "nextitem" && left > 1) return items[static_cast<std::size_t>(index + 1)];
  return {};
}

// A dict's methods come before its keys in object.name, and after them in object["name"].
Value named_member(const Value& object, std::string_view name, bool method_first) {
  if (object.is(Type::loop)) return loop_attribute(object, name);
  const bool has_entries = object.is(Type::dict) || object.is(Type::name_space);
  const Value* entry = has_entries ? find_entry(object.entries(), name) : nullptr;
  if ((method_first || !entry) && find_method(object, name)) return Value::method();
  return entry ? *entry : Value{};
}

void visit_slice(std::int64_t size, const Value& start, const Value& stop, const Value& step,
                 const auto& visit) {
  const auto given = [](const Value& v) {
    return v.is(Type::none) ? std::nullopt : std::optional{v.as_integer()};
  };
  const std::int64_t stride = std::clamp(given(step).value_or(1), -size - 1, size + 1);
  if (stride == 0) throw Fault{"a slice's step is zero"};
  const std::optional<std::int64_t> end = given(stop);
  expr::visit_slice(size, given(start), end, stride, visit);
}

}  // namespace

Value get_attribute(const Value& object, const std::string& name) {
  if (!object.is_defined()) object.fail_expecting("something with the attribute \"" + name + "\"");
  Value member = named_member(object, name, /*method_first=*/true);
  if (!member.is_defined()) return Value::undefined(name);
  return member;
}

Value get_item(const Value& object, const Value& key) {
  if (!object.is_defined()) object.fail_expecting("something to index");
  if (key.is_text()) return named_member(object, key.text(), /*method_first=*/false);
  if (object.is(Type::dict)) {
    const Value* entry = find_entry(object.entries(), key);
    return entry ? *entry : Value{};
  }
  if (!key.is_whole()) return {};
  if (object.is(Type::list) || object.is(Type::tuple)) {
    const std::optional<std::size_t> at = position(key.as_integer(), object.items().size());
    return at ? object.items()[*at] : Value{};
  }
  if (!object.is_text()) return {};
  const std::vector<std::size_t> offsets = character_offsets(object.text());
  const std::optional<std::size_t> at = position(key.as_integer(), offsets.size() - 1);
  return at ? Value::string(object.text().substr(offsets[*at], offsets[*at + 1] - offsets[*at])) : Value{};
}

Value get_slice(const Value& object, const Value& start, const Value& stop, const Value& step) {
  if (object.is_text()) {
    const std::string& whole = object.text();
    const std::vector<std::size_t> offsets = character_offsets(whole);
    std::string text;
    visit_slice(std::ssize(offsets) - 1, start, stop, step,
                [&](std::size_t i) { text.append(whole, offsets[i], offsets[i + 1] - offsets[i]); });
    return Value::string(std::move(text));
  }
  if (!object.is_list()) object.fail_expecting("a list or string to slice");
  Items items;
  visit_slice(std::ssize(object.items()), start, stop, step,
              [&](std::size_t i) { items.push_back(object.items()[i]); });
  return Value::list(std::move(items), object.type());
}

}  // namespace inferometer::expr::jinja
