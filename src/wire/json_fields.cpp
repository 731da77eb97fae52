#include "wire/json_fields.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace inferometer::wire {

json::Value object_of(std::initializer_list<Member> members) {
  json::Value object{.kind = json::Value::Kind::object};
  for (const Member& member : members) object.put(member.key, member.value);
  return object;
}

std::optional<json::Value> parse_json(std::string_view text) {
  json::Reading reading{.max_depth = 1024, .max_values = text.size()};
  if (std::optional<json::Value> value = json::try_parse(text, reading)) return value;
  reading.as_written = true;  // For a schema's bound that is over 64 bits.
  return json::try_parse(text, reading);
}

json::Value parse_field(const JsonField& field) {
  std::optional<json::Value> value = parse_json(field.json);
  if (!value) throw Error{fmt::format("a request's \"{}\" is not valid JSON", field.key)};
  return std::move(*value);
}

json::Value find_field(std::span<const JsonField> fields, std::string_view key) {
  const auto field = std::ranges::find(fields, key, &JsonField::key);
  return field == fields.end() ? json::Value{} : parse_field(*field);
}

json::Value parse_extra_body(const std::string& extra_body) {
  return extra_body.empty() ? object_of() : parse_field({"extra_body", extra_body});
}

std::string translate_items(const JsonField& list, json::Value (*translate)(const json::Value&)) {
  const json::Value items = parse_field(list);
  if (items.is_set() && !items.is_list()) return list.json;
  json::Value result = json::list();
  for (const json::Value& item : items.children) result.add(translate(item));
  return result.json();
}

const json::Value& function_of(const json::Value& tool) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers hold the value
  return tool["function"].is_object() ? tool["function"] : tool;
}

}  // namespace inferometer::wire
