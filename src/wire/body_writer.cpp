#include "wire/body_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "model/routes.hpp"
#include "wire/body_fields.hpp"
#include "wire/constraint_fields.hpp"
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

Document extra_body_of(const Plan& plan) {
  return plan.api.extra_body.empty() ? Document::object() : Document::parse(plan.api.extra_body);
}

Document own_fields(const Plan& plan, const Api& api, const Dialect& dialect, bool is_constrained) {
  Document fields = Document::object();
  const auto options = [&]() -> Document& {
    return api.options_key.empty() ? fields : fields[std::string{api.options_key}];
  };
  // Nothing may follow a complete value.
  if (plan.server.ignore_eos && dialect.ignore_eos && !is_constrained) options()["ignore_eos"] = true;
  if (api.generates) fields["stream"] = plan.api.streaming;
  if (plan.api.streaming && dialect.stream_options) {
    fields["stream_options"] = {{"include_usage", true}};
    if (dialect.chunk_counts == ChunkCounts::continuous_usage)
      fields["stream_options"]["continuous_usage_stats"] = true;
    if (dialect.chunk_counts == ChunkCounts::timings) fields["timings_per_token"] = true;
  }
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
      route_{path_of_route(plan.server, api_.route)},
      model_{plan.server.model},
      adapter_field_{answering(plan.server).adapter_field},
      adapters_{plan.load.adapters},
      free_{shape_for(plan, false)},
      constrained_{shape_for(plan, true)} {
  const Document extra = extra_body_of(plan);
  Document fields = own_fields(plan, api_, dialect_, false);
  merge(fields, extra);
  if (plan.server.identity && !answering(plan.server).reads_guided)
    ignorer_of_guided_ = answering(plan.server).title;
  for (const auto& field : fields.items()) require_read(field.key());
  const bool nested = !api_.options_key.empty();
  max_tokens_ = fixed_limit(nested ? member(extra, api_.options_key) : extra, dialect_);
  ignores_eos_ = member(nested ? member(fields, api_.options_key) : fields, "ignore_eos") == true;
  sends_min_tokens_ = plan.server.ignore_eos && dialect_.min_tokens && !extra.contains("min_tokens");

  if (const auto& output = plan.api.structured_output) {
    style_ = constraint_style(plan.api, plan.server);
    backend_ = output->backend;
  }
  const bool is_extra = extra.contains("response_format");
  if (!is_extra && plan.api.response_format.empty()) return;
  fixed_constraint_ = constraint_of_format(
      {"response_format", is_extra ? member(fields, "response_format").dump() : plan.api.response_format});
  if (*fixed_constraint_) ignores_eos_ = sends_min_tokens_ = false;
}

BodyWriter::Shape BodyWriter::shape_for(const Plan& plan, bool is_constrained) const {
  const auto constants = [](const Document& fields, const Document& extra) {
    const std::string object = fields.is_object() ? spaced(fields) : "{}";
    Constants result{.members = object.substr(1, object.size() - 2)};
    for (const Document* source : {&fields, &extra}) {
      for (const auto& field : source->items()) result.keys.push_back(field.key());
    }
    return result;
  };
  Document extra = extra_body_of(plan);
  Document fields = own_fields(plan, api_, dialect_, is_constrained);
  merge(fields, extra);

  const bool nested = !api_.options_key.empty();
  const Document& options = nested ? member(fields, api_.options_key) : fields;
  const Document& extra_options = nested ? member(extra, api_.options_key) : extra;
  Shape shape;
  shape.options = constants(options, extra_options);
  for (Document* object : {&fields, &extra}) {
    if (nested) object->erase(std::string{api_.options_key});
  }
  shape.top = constants(fields, extra);
  return shape;
}

std::shared_ptr<const ReplyConstraint> BodyWriter::constraint(const Request& request) const {
  if (request.constraint) return request.constraint;
  if (fixed_constraint_) return *fixed_constraint_;
  const auto format = std::ranges::find(request.fields, "response_format", &JsonField::key);
  return format == request.fields.end() ? nullptr : constraint_of_format(*format);
}

std::string BodyWriter::body(const Request& request) const {
  const Shape& shape = request.may_stop_early || constraint(request) ? constrained_ : free_;
  std::string out;
  out.reserve(request.prompt.size() + model_.size() + shape.top.members.size() + 128);
  BodyFields fields{out, shape.top.keys, dialect_};
  if (api_.names_model) write_model(request, fields);
  api_.write_prompt(request, fields);
  if (!request.cache_salt.empty()) fields.add_text("cache_salt", request.cache_salt);
  if (api_.options_key.empty()) {
    write_options(request, shape, fields);
  } else {
    fields.add(api_.options_key, [&](std::string& to) {
      BodyFields options{to, shape.options.keys, dialect_};
      write_options(request, shape, options);
      options.close(shape.options.members);
    });
  }
  fields.close(shape.top.members);
  return out;
}

void BodyWriter::require_read(std::string_view key) const {
  if (ignorer_of_guided_.empty() || !key.starts_with("guided_")) return;
  throw Error{
      fmt::format("{} does not read \"{}\", so its replies would be unconstrained", ignorer_of_guided_, key),
      fmt::format("use api.structured_output; api.extra_body: {{{}: null}} leaves it out of a dataset's rows",
                  key)};
}

void BodyWriter::write_model(const Request& request, BodyFields& fields) const {
  const std::string& model = request.model.empty() ? model_ : request.model;
  const std::string& adapter = request.tags.adapter;
  if (adapter.empty()) {
    fields.add_text("model", model);
    return;
  }
  const auto listed = std::ranges::find(adapters_, adapter, &AdapterShare::name);
  const std::int64_t place = listed - adapters_.begin();
  switch (adapter_field_) {
    case AdapterField::model:
      fields.add_text("model", adapter);
      break;
    case AdapterField::after_colon:
      fields.add_text("model", adapter.starts_with(model + ':') ? adapter : model + ':' + adapter);
      break;
    case AdapterField::lora_request:
      fields.add_text("model", model);
      // The server keeps an adapter under its number, so that must mean the same one in every run.
      fields.add_json("lora_request",
                      fmt::format(R"({{"lora_name": {0}, "lora_int_id": {1}, "lora_path": {0}}})",
                                  json_string(adapter), 1 + Rng{0}.fork(adapter).below(1U << 30U)));
      break;
    case AdapterField::lora_ids:
      fields.add_text("model", model);
      fields.add_json("lora", fmt::format(R"([{{"id": {}, "scale": 1.0}}])", listed->id.value_or(place)));
      break;
  }
}

void BodyWriter::write_options(const Request& request, const Shape& shape, BodyFields& fields) const {
  if (!max_tokens_) fields.add_integer(dialect_.limit_key, request.max_tokens);
  if (sends_min_tokens_ && &shape == &free_) fields.add_integer("min_tokens", max_tokens(request));
  if (request.constraint) {
    for (const JsonField& field : constraint_fields(*request.constraint, style_, backend_)) {
      const JsonField translated = api_.translate_field(field);
      fields.add_json(translated.key, translated.json);
    }
  }
  for (const JsonField& field : request.fields) {
    if (request.constraint && field.key == "response_format") continue;
    if (!request.cache_salt.empty() && field.key == "cache_salt") continue;
    const bool overridden =
        std::ranges::count(shape.top.keys, field.key) + std::ranges::count(shape.options.keys, field.key) > 0;
    if (overridden || is_ours(field.key)) continue;
    require_one_plain_reply(field);
    require_read(field.key);
    const JsonField translated = api_.translate_field(field);
    fields.add_json(translated.key, translated.json);
  }
}

bool asks_full_length(const Plan& plan) { return BodyWriter{plan}.asks_full_length(); }

}  // namespace inferometer::wire
