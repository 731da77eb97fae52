#include "wire/body_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "wire/body_fields.hpp"
#include "wire/document.hpp"

namespace inferometer::wire {
namespace {

bool is_limit(std::string_view key) { return std::ranges::count(limit_keys, key) > 0; }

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

Document own_fields(const Plan& plan, const Api& api, const Dialect& dialect) {
  Document fields = Document::object();
  const auto options = [&]() -> Document& {
    return api.options_key.empty() ? fields : fields[std::string{api.options_key}];
  };
  if (plan.server.ignore_eos && dialect.ignore_eos) options()["ignore_eos"] = true;
  if (api.generates) fields["stream"] = plan.api.streaming;
  if (plan.api.streaming && dialect.stream_options) fields["stream_options"] = {{"include_usage", true}};
  if (!plan.api.response_format.empty()) {
    const JsonField format = api.translate_field({"response_format", plan.api.response_format});
    options()[format.key] = parse_field(format);
  }
  return fields;
}

// The limit that `extra` puts in the place of each request's own; 0 if it only removes that.
std::optional<std::int64_t> fixed_limit(const Document& extra, const Dialect& dialect) {
  if (dialect.limit_key.empty()) return 0;
  for (const std::string_view key : limit_keys) {
    if (const Document& limit = member(extra, key); limit.is_number_integer())
      return limit.get<std::int64_t>();
  }
  return extra.contains(std::string{dialect.limit_key}) ? std::optional<std::int64_t>{0} : std::nullopt;
}

// The run decides these, whatever a dataset's row says.
bool is_ours(std::string_view key) {
  return is_limit(key) || key == "model" || key == "stream" || key == "stream_options" || key == "ignore_eos";
}

// Several replies in one, or the prompt in front of it, would be timed as one reply's tokens.
void require_one_plain_reply(const JsonField& field) {
  const bool is_several = (field.key == "n" || field.key == "best_of") && parse_field(field) > 1;
  if (!is_several && (field.key != "echo" || parse_field(field) != true)) return;
  throw Error{fmt::format("a request has \"{}\": {}, which would make its TPOT and lengths wrong", field.key,
                          field.json),
              fmt::format("leave it out with api.extra_body: {{{}: null}}", field.key)};
}

}  // namespace

BodyWriter::BodyWriter(const Plan& plan)
    : api_{api_for(plan.api.type)},
      dialect_{dialect_of(plan.server.type, plan.api.type)},
      model_{plan.server.model} {
  const auto constants = [](const Document& fields, const Document& extra) {
    const std::string object = fields.is_object() ? spaced(fields) : "{}";
    Constants result{.members = object.substr(1, object.size() - 2)};
    for (const Document* source : {&fields, &extra}) {
      for (const auto& field : source->items()) result.keys.push_back(field.key());
    }
    return result;
  };
  Document extra = plan.api.extra_body.empty() ? Document::object() : Document::parse(plan.api.extra_body);
  Document fields = own_fields(plan, api_, dialect_);
  merge(fields, extra);

  const bool nested = !api_.options_key.empty();
  const Document& options = nested ? member(fields, api_.options_key) : fields;
  const Document& extra_options = nested ? member(extra, api_.options_key) : extra;
  options_ = constants(options, extra_options);
  max_tokens_ = fixed_limit(extra_options, dialect_);
  ignores_eos_ = member(options, "ignore_eos") == true;
  for (Document* object : {&fields, &extra}) {
    if (nested) object->erase(std::string{api_.options_key});
  }
  top_ = constants(fields, extra);
}

std::string BodyWriter::body(const Request& request) const {
  std::string out;
  out.reserve(request.prompt.size() + model_.size() + top_.members.size() + 128);
  BodyFields fields{out, top_.keys, dialect_};
  if (api_.names_model)
    fields.add_text("model", request.tags.adapter.empty() ? model_ : request.tags.adapter);
  api_.write_prompt(request, fields);
  if (api_.options_key.empty()) {
    write_options(request, fields);
  } else {
    fields.add(api_.options_key, [&](std::string& to) {
      BodyFields options{to, options_.keys, dialect_};
      write_options(request, options);
      options.close(options_.members);
    });
  }
  fields.close(top_.members);
  return out;
}

void BodyWriter::write_options(const Request& request, BodyFields& fields) const {
  if (!max_tokens_) fields.add_integer(dialect_.limit_key, request.max_tokens);
  for (const JsonField& field : request.fields) {
    const bool overridden =
        std::ranges::count(top_.keys, field.key) + std::ranges::count(options_.keys, field.key) > 0;
    if (overridden || is_ours(field.key)) continue;
    require_one_plain_reply(field);
    const JsonField translated = api_.translate_field(field);
    fields.add_json(translated.key, translated.json);
  }
}

bool asks_full_length(const Plan& plan) { return BodyWriter{plan}.asks_full_length(); }

}  // namespace inferometer::wire
