#include "sim/server/requests/format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "sim/server/requests/fields.hpp"

namespace inferometer::sim {
namespace {

using Found = std::optional<Rule>;

[[noreturn]] void refuse_value(std::string_view field, std::string_view what, std::string_view value) {
  refuse(field, fmt::format("has {} {}, which the simulator does not support", what,
                            json_string(excerpt(value, 60))));
}

Rule any_object() { return {Rule::Kind::schema, {R"({"type":"object"})"}}; }

Found read_schema(Json value, std::string_view field) {
  if (value.is_object()) return Rule{Rule::Kind::schema, {simdjson::minify(value)}};
  const auto text = as<std::string_view>(value, field, "a JSON Schema, as an object or a string");
  return Rule{Rule::Kind::schema, {std::string{text}}};
}

Found read_regex(Json value, std::string_view field) {
  return Rule{Rule::Kind::regex, {std::string{as<std::string_view>(value, field, "a string")}}};
}

// llama.cpp's clients send an empty one for none.
Found read_grammar(Json value, std::string_view field) {
  const auto text = as<std::string_view>(value, field, "a string");
  return text.empty() ? Found{} : Rule{Rule::Kind::grammar, {std::string{text}}};
}

Found read_choice(Json value, std::string_view field) {
  Rule rule{Rule::Kind::choice};
  for (const Json item : as<Array>(value, field, "a list of strings")) {
    rule.texts.emplace_back(as<std::string_view>(item, field, "a list of strings"));
  }
  return rule;
}

// OpenAI's chat nests the schema, its Responses and Anthropic do not, and TGI calls it `value`.
// TensorRT-LLM names the field of a regex or a grammar after the type.
Found read_typed(Json value, std::string_view field) {
  const Fields format{value, field};
  const std::string_view type = format.text("type");
  if (type == "text") return std::nullopt;
  if (type == "regex") return read_regex(format.require(format.find("regex") ? "regex" : "value"), field);
  if (type == "ebnf") return read_grammar(format.require("ebnf"), field);
  if (type == "json_schema") {
    const auto nested = format.find(format.find("value") ? "value" : "json_schema");
    const auto schema = (nested ? Fields{*nested, field} : format).find("schema");
    if (!schema) refuse(field, "has the type \"json_schema\" but no `schema`");
    return read_schema(*schema, field);
  }
  if (type != "json_object" && type != "json") refuse_value(field, "the type", type);
  const auto schema = format.find(format.find("value") ? "value" : "schema");
  return schema ? read_schema(*schema, field) : any_object();
}

// On SGLang's route, `text` is the prompt.
Found read_holder(Json value, std::string_view field) {
  const auto format = value.is_object() ? Fields{value, field}.find("format") : std::nullopt;
  return format ? read_typed(*format, field) : std::nullopt;
}

struct Spelling {
  std::string_view name;
  Found (*read)(Json, std::string_view);
};

void read_spellings(const Fields& fields, std::span<const Spelling> spellings, const std::string& prefix,
                    ReplyFormat& format) {
  for (const Spelling& spelling : spellings) {
    const auto value = fields.find(spelling.name);
    if (!value) continue;
    const std::string field = prefix + std::string{spelling.name};
    Found rule = spelling.read(*value, field);
    if (!rule) continue;
    if (format.rule) refuse(field, fmt::format("cannot be used together with `{}`", format.field));
    format.rule = std::move(rule);
    format.field = field;
  }
}

constexpr auto in_body = std::to_array<Spelling>({
    {"response_format", read_typed},
    {"guided_json", read_schema},
    {"guided_regex", read_regex},
    {"guided_choice", read_choice},
    {"guided_grammar", read_grammar},
    {"json_schema", read_schema},
    {"regex", read_regex},
    {"ebnf", read_grammar},
    {"grammar", read_grammar},
    {"text", read_holder},
    {"output_config", read_holder},
    {"output_format", read_typed},
});

constexpr auto in_sampling_params =
    std::to_array<Spelling>({{"json_schema", read_schema}, {"regex", read_regex}, {"ebnf", read_grammar}});

constexpr auto in_structured_outputs = std::to_array<Spelling>({
    {"json", read_schema},
    {"regex", read_regex},
    {"choice", read_choice},
    {"grammar", read_grammar},
    {"json_object",
     [](Json value, std::string_view field) {
       return as<bool>(value, field, "true or false") ? Found{any_object()} : std::nullopt;
     }},
});

void read_structured_outputs(Json value, ReplyFormat& format) {
  const Fields fields{value, "structured_outputs"};
  for (const std::string_view name : {"structural_tag", "whitespace_pattern"}) {
    if (fields.find(name)) refuse_value("structured_outputs", "the field", name);
  }
  read_spellings(fields, in_structured_outputs, "structured_outputs.", format);
  if (!format.rule)
    refuse("structured_outputs", "needs one of `json`, `regex`, `choice`, `grammar` and `json_object`");
}

// One enforcer stands in for all. vLLM takes options after a colon.
void check_backend(const Fields& fields) {
  constexpr std::array<std::string_view, 6> known{"auto",     "guidance", "llguidance", "lm-format-enforcer",
                                                  "outlines", "xgrammar"};
  const std::string_view name = fields.text("guided_decoding_backend", "auto");
  if (std::ranges::find(known, name.substr(0, name.find(':'))) == known.end()) {
    refuse_type("guided_decoding_backend",
                "auto, guidance, llguidance, lm-format-enforcer, outlines or xgrammar");
  }
}

// Arguments are an object, even where the schema does not say so.
Rule read_arguments(const std::optional<Json>& schema) {
  if (!schema || Fields{*schema, "tools[]"}.all().size() == 0) {
    return {Rule::Kind::schema, {R"({"const":{}})"}};
  }
  std::string text = simdjson::minify(*schema);
  if ((*schema)["type"].error() != simdjson::SUCCESS) text.insert(1, R"("type":"object",)");
  return {Rule::Kind::schema, {std::move(text)}};
}

// A server's own tools, such as web search, are never called.
std::vector<Tool> read_tools(Api api, Json list) {
  std::vector<Tool> tools;
  for (const Json item : as<Array>(list, "tools", "a list")) {
    const Fields tool{item, "tools[]"};
    if (api == Api::responses && tool.text("type", "") != "function") continue;
    if (api != Api::responses && !tool.find(api == Api::chat ? "function" : "input_schema")) continue;
    const Fields function = api == Api::chat ? Fields{tool.require("function"), "tools[].function"} : tool;
    if (function.text("name").empty()) refuse("tools", "has a function with an empty name");
    tools.push_back({std::string{function.text("name")},
                     read_arguments(function.find(api == Api::messages ? "input_schema" : "parameters"))});
  }
  return tools;
}

void read_tool_choice(Json value, ReplyFormat& format) {
  const std::string_view type = value.is_object()
                                    ? Fields{value, "tool_choice"}.text("type")
                                    : as<std::string_view>(value, "tool_choice", "a string or an object");
  if (type == "none") format.tools.clear();
  if (type == "none" || type == "auto") return;
  format.must_call = true;
  if (type == "required" || type == "any") {
    if (format.tools.empty()) refuse("tool_choice", "asks for a call, but `tools` has no function");
    return;
  }
  if (type != "function" && type != "tool") refuse_value("tool_choice", "the type", type);
  const Fields named{Fields{value, "tool_choice"}.find("function").value_or(value), "tool_choice"};
  const std::string_view name = named.text("name");
  std::erase_if(format.tools, [&](const Tool& tool) { return tool.name != name; });
  if (format.tools.empty()) {
    refuse("tool_choice", fmt::format("names {}, which is not in `tools`", json_string(excerpt(name, 60))));
  }
}

}  // namespace

ReplyFormat read_format(Api api, const Fields& fields) {
  ReplyFormat format;
  if (pools(api)) return format;
  check_backend(fields);
  read_spellings(fields, in_body, "", format);
  if (const auto value = fields.find("structured_outputs")) read_structured_outputs(*value, format);
  if (const auto value = api == Api::sglang ? fields.find("sampling_params") : std::nullopt) {
    read_spellings({*value, "sampling_params"}, in_sampling_params, "sampling_params.", format);
  }
  if (const auto options = api == Api::token_ids ? fields.find("sampling_params") : std::nullopt;
      options && Fields{*options, "sampling_params"}.find("structured_outputs")) {
    refuse("structured_outputs", "is not supported on this route; use /v1/completions");
  }
  const bool has_tools = api != Api::completions && api != Api::sglang;
  if (const auto list = has_tools ? fields.find("tools") : std::nullopt)
    format.tools = read_tools(api, *list);
  if (const auto value = fields.find("tool_choice")) read_tool_choice(*value, format);
  return format;
}

}  // namespace inferometer::sim
