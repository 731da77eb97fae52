#include "wire/body_writer.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/json_text.hpp"

namespace inferometer::wire {
namespace {

using Document = nlohmann::ordered_json;

std::string spaced(const Document& value) {
  if (!value.is_structured()) return value.dump();
  std::string items;
  for (const auto& [key, item] : value.items()) {
    if (!items.empty()) items += ", ";
    if (value.is_object()) items += json_string(key) + ": ";
    items += spaced(item);
  }
  return value.is_object() ? '{' + items + '}' : '[' + items + ']';
}

// Objects merge and null removes. Unlike a JSON merge patch, this keeps the nulls inside a new value,
// such as a schema's "default": null.
void merge(Document& into, const Document& extra) {
  for (const auto& [key, value] : extra.items()) {
    if (value.is_null()) {
      into.erase(key);
    } else if (value.is_object() && into.contains(key) && into[key].is_object()) {
      merge(into[key], value);
    } else {
      into[key] = value;
    }
  }
}

Document constant_fields(const Plan& plan) {
  Document fields{{"ignore_eos", plan.server.ignore_eos}, {"stream", plan.api.streaming}};
  if (plan.api.streaming) fields["stream_options"] = {{"include_usage", true}};
  if (!plan.api.response_format.empty())
    fields["response_format"] = Document::parse(plan.api.response_format);
  return fields;
}

}  // namespace

std::string url_of(const ContentPart& part) {
  return part.mime_type.empty() ? part.data : "data:" + part.mime_type + ";base64," + part.data;
}

void BodyFields::add_text(std::string_view key, std::string_view text) {
  if (begin(key)) append_json_string(out_, text);
}

void BodyFields::add_integer(std::string_view key, std::int64_t number) {
  if (begin(key)) append_integer(out_, number);
}

bool BodyFields::begin(std::string_view key) {
  if (std::ranges::find(overridden_, key) != overridden_.end()) return false;
  if (out_.back() != '{') out_ += ", ";
  append_json_string(out_, key);
  out_ += ": ";
  return true;
}

BodyWriter::BodyWriter(const Plan& plan) : api_{api_for(plan.api.type)}, model_{plan.server.model} {
  const Document extra =
      plan.api.extra_body.empty() ? Document::object() : Document::parse(plan.api.extra_body);
  for (const auto& [key, value] : extra.items()) {
    overridden_.push_back(key);
    if ((key == "max_tokens" || key == "max_completion_tokens") && value.is_number_integer()) {
      max_tokens_ = value.get<std::int64_t>();
    }
  }
  Document fields = constant_fields(plan);
  merge(fields, extra);
  for (const auto& field : fields.items()) overridden_.push_back(field.key());
  const std::string object = spaced(fields);
  constant_fields_ = object.substr(1, object.size() - 2);
}

std::string BodyWriter::body(const Request& request) const {
  std::string out;
  out.reserve(request.prompt.size() + model_.size() + constant_fields_.size() + 128);
  out += '{';
  BodyFields fields{out, overridden_};
  fields.add_text("model", request.tags.adapter.empty() ? model_ : request.tags.adapter);
  api_.write_request(request, fields);
  for (const JsonField& field : request.fields)
    fields.add(field.key, [&](std::string& to) { to += field.json; });
  if (out.size() > 1 && !constant_fields_.empty()) out += ", ";
  out += constant_fields_;
  out += '}';
  return out;
}

}  // namespace inferometer::wire
