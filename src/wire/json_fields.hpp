#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "json/value.hpp"
#include "model/request.hpp"

// For translating requests out of the spelling of OpenAI's chat.
namespace inferometer::wire {

struct Member {
  Member(std::string_view name, json::Value content) : key{name}, value{std::move(content)} {}
  Member(std::string_view name, std::string text) : key{name}, value{json::text(std::move(text))} {}

  std::string_view key;
  json::Value value;
};

// As json::object, but a member may be a bare text.
json::Value object_of(std::initializer_list<Member> members = {});

// Takes all that a request may hold, however deep or long.
std::optional<json::Value> parse_json(std::string_view text);
// Throws an Error if the field is not JSON.
json::Value parse_field(const JsonField& field);
// Null if there is no such field.
json::Value find_field(std::span<const JsonField> fields, std::string_view key);
json::Value parse_extra_body(const std::string& extra_body);

// A list's JSON, with each item translated.
std::string translate_items(const JsonField& list, json::Value (*translate)(const json::Value&));

// A tool, a call or a choice of tool keeps its details under "function", or is flat.
const json::Value& function_of(const json::Value& tool);

}  // namespace inferometer::wire
