#include "expr/jinja/access.hpp"

#include <algorithm>
#include <optional>

#include "expr/jinja/builtins.hpp"
#include "expr/jinja/strings.hpp"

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

std::optional<std::size_t> position(std::int64_t index, std::size_t size) {
  const auto at = static_cast<std::size_t>(index < 0 ? index + static_cast<std::int64_t>(size) : index);
  return at < size ? std::optional{at} : std::nullopt;
}

void visit_slice(std::int64_t size, const Value& start, const Value& stop, const Value& step,
                 const auto& visit) {
  const std::int64_t stride = step.is(Type::none) ? 1 : std::clamp(step.as_integer(), -size - 1, size + 1);
  if (stride == 0) throw Fault{"a slice's step is zero"};
  const std::int64_t lowest = stride > 0 ? 0 : -1;
  const std::int64_t highest = size + lowest;
  const auto bound = [&](const Value& given, std::int64_t fallback) {
    if (given.is(Type::none)) return fallback;
    return std::clamp(given.as_integer() + (given.as_integer() < 0 ? size : 0), lowest, highest);
  };
  const std::int64_t end = bound(stop, stride > 0 ? highest : lowest);
  for (std::int64_t i = bound(start, stride > 0 ? lowest : highest); stride > 0 ? i < end : i > end;
       i += stride) {
    visit(static_cast<std::size_t>(i));
  }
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
