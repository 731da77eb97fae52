#include "expr/jmespath/value.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace inferometer::expr::jmespath {
namespace {

std::uint32_t capped(std::uint64_t weight) {
  return static_cast<std::uint32_t>(
      std::min<std::uint64_t>(weight, std::numeric_limits<std::uint32_t>::max()));
}

auto find(auto& members, std::string_view key) {
  return std::ranges::find(members, key, &Object::value_type::first);
}

bool have_equal_members(const Object& a, const Object& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const auto& member) {
           const auto other = find(b, member.first);
           return other != b.end() && other->second == member.second;
         });
}

}  // namespace

Value::Value(std::string text) : weight_{capped(1 + text.size() / text_bytes_per_step)} {
  data_ = std::make_shared<const std::string>(std::move(text));
}

Value::Value(Array items) {
  std::uint64_t weight = 1;
  for (const Value& item : items) weight += item.weight_;
  weight_ = capped(weight);
  data_ = std::make_shared<const Array>(std::move(items));
}

Value::Value(Object members) {
  // Comparing or merging objects looks each key up among all the others.
  std::uint64_t weight = 1 + members.size() * members.size() / 16;
  for (const auto& [key, value] : members) weight += key.size() / text_bytes_per_step + value.weight_;
  weight_ = capped(weight);
  data_ = std::make_shared<const Object>(std::move(members));
}

Type Value::type() const {
  static constexpr std::array types{Type::null,   Type::boolean, Type::number, Type::number,
                                    Type::string, Type::array,   Type::object};
  return types.at(data_.index());
}

Value Value::member(std::string_view key) const {
  if (!is(Type::object)) return {};
  const auto found = find(object(), key);
  return found == object().end() ? Value{} : found->second;
}

bool Value::is_truthy() const {
  switch (type()) {
    case Type::null:
      return false;
    case Type::boolean:
      return boolean();
    case Type::number:
      return true;
    case Type::string:
      return !string().empty();
    case Type::array:
      return !array().empty();
    case Type::object:
      return !object().empty();
  }
  return false;
}

bool Value::operator==(const Value& other) const {
  if (type() != other.type()) return false;
  switch (type()) {
    case Type::null:
      return true;
    case Type::boolean:
      return boolean() == other.boolean();
    case Type::number:
    case Type::string:
      return std::is_eq(compare(*this, other));
    case Type::array:
      return array() == other.array();
    case Type::object:
      return have_equal_members(object(), other.object());
  }
  return false;
}

std::partial_ordering compare(const Value& a, const Value& b) {
  if (a.is(Type::string)) return a.string() <=> b.string();  // UTF-8 sorts as its code points do.
  if (a.is_integer() && b.is_integer()) return a.integer() <=> b.integer();
  return a.number() <=> b.number();
}

void put(Object& members, const std::string& key, Value value) {
  if (const auto found = find(members, key); found != members.end()) {
    found->second = std::move(value);
  } else {
    members.emplace_back(key, std::move(value));
  }
}

}  // namespace inferometer::expr::jmespath
