#include "wire/body_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "model/routes.hpp"
#include "wire/body_fields.hpp"
#include "wire/constraint_fields.hpp"
#include "wire/json_fields.hpp"

namespace inferometer::wire {
namespace {

bool is_limit(std::string_view key) { return std::ranges::count(limit_keys, key) > 0; }

// Objects merge and null removes. Unlike a JSON merge patch, this keeps the nulls inside a new value,
// such as a schema's "default": null.
void merge(json::Value& into, const json::Value& extra) {
  for (const json::Value& value : extra.children) {
    const auto same = std::ranges::find(into.children, value.key, &json::Value::key);
    if (!value.is_set()) {
      if (same != into.children.end()) into.children.erase(same);
    } else if (value.is_object() && into[value.key].is_object()) {
      merge(*same, value);
    } else {
      into.put(value.key, value);
    }
  }
}

// What every body has, whatever its request.
json::Value fixed_fields(const Plan& plan, const Dialect& dialect, const json::Value& extra,
                         bool is_constrained) {
  const Api& api = api_for(plan.api.type);
  json::Value fields = object_of();
  const auto add_option = [&](std::string_view key, const json::Value& value) {
    const std::string_view holder = api.traits().options_key;
    const json::Value option = object_of({{key, value}});
    merge(fields, holder.empty() ? option : object_of({{holder, option}}));
  };
  // Nothing may follow a complete value.
  if (plan.server.ignore_eos && dialect.ignore_eos && !is_constrained)
    add_option("ignore_eos", json::boolean(true));
  if (api.traits().generates()) fields.put("stream", json::boolean(plan.api.streaming));
  if (plan.api.streaming && dialect.stream_options) {
    json::Value& options = fields.put("stream_options", object_of({{"include_usage", json::boolean(true)}}));
    if (dialect.chunk_counts == ChunkCounts::continuous_usage)
      options.put("continuous_usage_stats", json::boolean(true));
    if (dialect.chunk_counts == ChunkCounts::timings) fields.put("timings_per_token", json::boolean(true));
  }
  if (!plan.api.response_format.empty()) {
    const JsonField format = api.translate_field({"response_format", plan.api.response_format});
    add_option(format.key, parse_field(format));
  }
  merge(fields, extra);
  return fields;
}

// The limit that `extra` puts in the place of each request's own; 0 if it only removes that.
std::optional<std::int64_t> fixed_limit(const json::Value& extra, const Dialect& dialect) {
  if (dialect.limit_key.empty()) return 0;
  for (const std::string_view key : limit_keys) {
    if (const std::optional<std::int64_t> limit = extra[key].integer()) return limit;
  }
  return extra.find(dialect.limit_key) ? std::optional<std::int64_t>{0} : std::nullopt;
}

// The run decides these, whatever a dataset's row says.
bool is_ours(std::string_view key) {
  return is_limit(key) || key == "model" || key == "stream" || key == "stream_options" || key == "ignore_eos";
}

// Several replies in one, or the prompt in front of it, would be timed as one reply's tokens.
void require_one_plain_reply(const JsonField& field) {
  const bool is_several = (field.key == "n" || field.key == "best_of") && parse_field(field).number() > 1;
  if (!is_several && (field.key != "echo" || !parse_field(field).is_true())) return;
  throw Error{fmt::format("a request has \"{}\": {}, which would make its TPOT and lengths wrong", field.key,
                          field.json),
              fmt::format("leave it out with api.extra_body: {{{}: null}}", field.key)};
}

}  // namespace

BodyWriter::BodyWriter(const Plan& plan)
    : api_{api_for(plan.api.type)},
      plan_{plan.api},
      dialect_{dialect_of(plan.server.type, plan.api.type)},
      options_key_{api_.traits().options_key},
      route_{path_of_route(plan.server, api_.traits().route)},
      model_{plan.server.model},
      adapter_field_{answering(plan.server).adapter_field},
      adapters_{plan.load.adapters} {
  for (const Plan& other : plans_by_api(plan))
    others_.at(static_cast<std::size_t>(other.api.type)) = std::make_shared<const BodyWriter>(other);
  json::Value extra = parse_extra_body(plan.api.extra_body);
  for (const json::Value& field : extra.children) {
    if (field.text == "{adapter}") adapter_keys_.push_back(field.key);
  }
  for (const std::string& key : adapter_keys_) merge(extra, object_of({{key, json::Value{}}}));
  const json::Value fields = fixed_fields(plan, dialect_, extra, false);
  free_ = shape_for(fields, extra);
  constrained_ = shape_for(fixed_fields(plan, dialect_, extra, true), extra);
  if (plan.server.identity && !answering(plan.server).reads_guided)
    ignorer_of_guided_ = answering(plan.server).title;
  for (const json::Value& field : fields.children) require_read(field.key);
  max_tokens_ = fixed_limit(options_key_.empty() ? extra : extra[options_key_], dialect_);
  ignores_eos_ = (options_key_.empty() ? fields : fields[options_key_])["ignore_eos"].is_true();
  sends_min_tokens_ = plan.server.ignore_eos && dialect_.min_tokens && extra.find("min_tokens") == nullptr;

  if (plan.api.structured_output) style_ = constraint_style(plan.api, plan.server);
  const bool is_extra = extra.find("response_format") != nullptr;
  if (!is_extra && plan.api.response_format.empty()) return;
  fixed_constraint_ = constraint_of_format(
      {"response_format", is_extra ? fields["response_format"].compact() : plan.api.response_format});
  if (*fixed_constraint_) ignores_eos_ = sends_min_tokens_ = false;
}

BodyWriter::Shape BodyWriter::shape_for(json::Value fields, json::Value extra) const {
  const auto constants = [](const json::Value& sent, const json::Value& written) {
    const std::string object = sent.is_object() ? sent.json() : "{}";
    Constants result{.members = object.substr(1, object.size() - 2)};
    for (const json::Value* source : {&sent, &written}) {
      for (const json::Value& field : source->children) result.keys.push_back(field.key);
    }
    return result;
  };
  if (options_key_.empty()) return {.top = constants(fields, extra)};
  Constants options = constants(fields[options_key_], extra[options_key_]);
  for (json::Value* object : {&fields, &extra}) merge(*object, object_of({{options_key_, json::Value{}}}));
  return {constants(fields, extra), std::move(options)};
}

std::shared_ptr<const ReplyConstraint> BodyWriter::constraint(const Request& request) const {
  if (request.constraint) return request.constraint;
  if (fixed_constraint_) return *fixed_constraint_;
  const auto format = std::ranges::find(request.fields, "response_format", &JsonField::key);
  return format == request.fields.end() ? nullptr : constraint_of_format(*format);
}

std::string BodyWriter::body(const Request& request) const {
  return api_.encode ? api_.encode(as_json(request)) : as_json(request);
}

std::string BodyWriter::as_json(const Request& request) const {
  const Shape& shape = request.may_stop_early || constraint(request) ? constrained_ : free_;
  std::string out;
  out.reserve(request.prompt.size() + model_.size() + shape.top.members.size() + 128);
  BodyFields fields{out, shape.top.keys, plan_, dialect_};
  if (api_.traits().only_server.empty()) write_model(request, fields);
  api_.write_prompt(request, fields);
  if (!request.cache_salt.empty()) fields.add_text("cache_salt", request.cache_salt);
  if (options_key_.empty()) {
    write_options(request, shape, fields);
  } else {
    fields.add(options_key_, [&](std::string& to) {
      BodyFields options{to, shape.options.keys, plan_, dialect_};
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
  if (!adapter.empty() && adapter_field_ == AdapterField::model) {
    fields.add_text("model", adapter);
  } else if (!adapter.empty() && adapter_field_ == AdapterField::after_colon) {
    fields.add_text("model", adapter.starts_with(model + ':') ? adapter : model + ':' + adapter);
  } else {
    fields.add_text("model", model);
  }
  if (adapter.empty()) return;
  for (const std::string& key : adapter_keys_) fields.add_text(key, adapter);
  if (adapter_field_ == AdapterField::lora_request) {
    // The server keeps an adapter under its number, so that must mean the same one in every run.
    fields.add_json("lora_request",
                    fmt::format(R"({{"lora_name": {0}, "lora_int_id": {1}, "lora_path": {0}}})",
                                json_string(adapter), 1 + Rng{0}.fork(adapter).below(1U << 30U)));
  } else if (adapter_field_ == AdapterField::lora_ids) {
    const auto listed = std::ranges::find(adapters_, adapter, &AdapterShare::name);
    const std::int64_t id = listed->id.value_or(listed - adapters_.begin());
    fields.add_json("lora", fmt::format(R"([{{"id": {}, "scale": 1.0}}])", id));
  }
}

void BodyWriter::write_options(const Request& request, const Shape& shape, BodyFields& fields) const {
  if (!max_tokens_) fields.add_integer(dialect_.limit_key, request.max_tokens);
  if (sends_min_tokens_ && &shape == &free_) fields.add_integer("min_tokens", max_tokens(request));
  if (request.constraint) {
    const std::string backend = plan_.structured_output ? plan_.structured_output->backend : "";
    for (const JsonField& field : constraint_fields(*request.constraint, style_, backend)) {
      const JsonField translated = api_.translate_field(field);
      fields.add_json(translated.key, translated.json);
    }
  }
  for (const JsonField& field : request.fields) {
    if (request.constraint && field.key == "response_format") continue;
    if (!options_key_.empty() && field.key == "image_data") continue;  // It goes with the prompt.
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

std::vector<Plan> plans_by_api(const Plan& plan) {
  std::vector<Plan> plans;
  if (plan.data.type != DataType::request_log) return plans;
  for (std::size_t i = 0; i < api_table.size(); ++i) {
    if (!api_table[i].is_replayable()) continue;
    Plan& other = plans.emplace_back(plan);
    other.data = {};
    other.api.type = static_cast<ApiType>(i);
    other.api.streaming = plan.api.streaming && api_table[i].generates();
  }
  return plans;
}

bool asks_full_length(const Plan& plan) { return BodyWriter{plan}.asks_full_length(); }

}  // namespace inferometer::wire
