#include "wire/constraint_fields.hpp"

#include <fmt/core.h>

#include "base/json_text.hpp"
#include "wire/json_fields.hpp"

namespace inferometer::wire {
namespace {

using enum ConstraintKind;

std::string value_of(const ReplyConstraint& constraint) {
  return constraint.kind == schema || constraint.kind == choice ? constraint.text
                                                                : json_string(constraint.text);
}

// For servers that have no field for choices.
std::string choices_as_regex(const ReplyConstraint& constraint) {
  std::string pattern;
  const json::Value choices = parse_field({"choice", constraint.text});
  for (const json::Value& item : choices.children) {
    pattern += pattern.empty() ? '(' : '|';
    for (const char c : item.text) {
      if (std::string_view{R"(\^$.|?*+()[]{})"}.find(c) != std::string_view::npos) pattern += '\\';
      pattern += c;
    }
  }
  return json_string(pattern + ')');
}

std::string choices_as_grammar(const ReplyConstraint& constraint) {
  std::string rule;
  const json::Value choices = parse_field({"choice", constraint.text});
  for (const json::Value& item : choices.children) {
    rule += rule.empty() ? "root ::= \"" : " | \"";
    for (const char c : item.text) {
      const bool is_plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
      rule += is_plain ? std::string{c} : fmt::format("\\u{:04x}", static_cast<int>(c));
    }
    rule += '"';
  }
  return json_string(rule);
}

std::string as_regex(const ReplyConstraint& constraint) {
  return constraint.kind == choice ? choices_as_regex(constraint) : value_of(constraint);
}

// Without "strict", OpenAI takes the schema as advice.
JsonField openai_field(const ReplyConstraint& constraint) {
  return {"response_format", fmt::format(R"({{"type": "json_schema", "json_schema": )"
                                         R"({{"name": "structured_output", "schema": {}, "strict": true}}}})",
                                         constraint.text)};
}

JsonField field_of(const ReplyConstraint& constraint, ConstraintStyle style) {
  const bool is_schema = constraint.kind == schema;
  const std::string_view vllm_name = is_schema ? "json" : name_of(constraint.kind);
  switch (style) {
    case ConstraintStyle::response_format:
      break;
    case ConstraintStyle::guided:
      return {fmt::format("guided_{}", vllm_name), value_of(constraint)};
    case ConstraintStyle::structured_outputs:
      return {"structured_outputs", fmt::format(R"({{"{}": {}}})", vllm_name, value_of(constraint))};
    case ConstraintStyle::sglang:
      if (is_schema) break;
      return {constraint.kind == grammar ? "ebnf" : "regex", as_regex(constraint)};
    case ConstraintStyle::tgi:
      return {"response_format", fmt::format(R"({{"type": "{}", "value": {}}})", is_schema ? "json" : "regex",
                                             as_regex(constraint))};
    case ConstraintStyle::trtllm:
      if (is_schema) break;
      return {"response_format",
              fmt::format(R"({{"type": "{0}", "{0}": {1}}})", constraint.kind == grammar ? "ebnf" : "regex",
                          as_regex(constraint))};
    case ConstraintStyle::llamacpp:
      return {is_schema ? "json_schema" : "grammar",
              constraint.kind == choice ? choices_as_grammar(constraint) : value_of(constraint)};
  }
  return openai_field(constraint);
}

}  // namespace

std::vector<JsonField> constraint_fields(const ReplyConstraint& constraint, ConstraintStyle style,
                                         const std::string& backend) {
  std::vector<JsonField> fields{field_of(constraint, style)};
  if (!backend.empty()) fields.push_back({"guided_decoding_backend", json_string(backend)});
  return fields;
}

std::shared_ptr<const ReplyConstraint> constraint_of_format(const JsonField& response_format) {
  const json::Value format = parse_field(response_format);
  const std::string& type = format["type"].text;
  if (type != "json_schema" && type != "json_object") return nullptr;
  const json::Value& body = (type == "json_schema" ? format["json_schema"] : format)["schema"];
  return std::make_shared<ReplyConstraint>(body.is_set() ? ReplyConstraint{schema, body.json()}
                                                         : ReplyConstraint{json});
}

}  // namespace inferometer::wire
