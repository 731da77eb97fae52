#include "wire/document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json_text.hpp"

namespace inferometer::wire {

std::string spaced(const Document& value) {
  if (value.is_string()) return json_string(value.get_ref<const std::string&>());
  if (!value.is_structured()) return value.dump();
  std::string items;
  for (const auto& [key, item] : value.items()) {
    if (!items.empty()) items += ", ";
    if (value.is_object()) items += json_string(key) + ": ";
    items += spaced(item);
  }
  return value.is_object() ? '{' + items + '}' : '[' + items + ']';
}

Document parse_field(const JsonField& field) {
  Document value = Document::parse(field.json, nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) throw Error{fmt::format("a request's \"{}\" is not valid JSON", field.key)};
  return value;
}

Document find_field(std::span<const JsonField> fields, std::string_view key) {
  const auto field = std::ranges::find(fields, key, &JsonField::key);
  return field == fields.end() ? Document{} : parse_field(*field);
}

const Document& member(const Document& object, std::string_view key) {
  static const Document null;
  const auto found = object.find(std::string{key});
  return found == object.end() ? null : *found;
}

const Document& function_of(const Document& tool) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers hold the document
  return member(tool, "function").is_object() ? tool["function"] : tool;
}

std::string text_of(const Message& message) {
  if (message.parts.empty()) return message.content;
  std::string text;
  for (const ContentPart& part : message.parts) {
    if (part.media) {
      throw Error{fmt::format("this api.type takes only text in a message of the role \"{}\"", message.role),
                  "use api.type: chat"};
    }
    text += part.data;
  }
  return text;
}

}  // namespace inferometer::wire
