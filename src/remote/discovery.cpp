#include "remote/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/secrets.hpp"
#include "core/text.hpp"
#include "remote/http.hpp"

namespace inferometer::remote {
namespace {

using Json = nlohmann::json;
using Outcome = Discovery::Outcome;

// Null unless `object` is an object with this key.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : std::string{};
}

std::optional<std::int64_t> length_of(const Json& value) {
  if (!value.is_number_integer() || value.get<std::int64_t>() <= 0) return std::nullopt;
  return value.get<std::int64_t>();
}

Json parse(const HttpResponse& reply) { return Json::parse(reply.body, nullptr, /*allow_exceptions=*/false); }

Outcome outcome_of(const HttpResponse& reply) {
  if (reply.failure == HttpFailure::unreachable || reply.failure == HttpFailure::bad_request) {
    return Outcome::unreachable;
  }
  if (reply.failure == HttpFailure::tls) return Outcome::tls_failure;
  if (reply.failure == HttpFailure::too_large) return Outcome::not_supported;
  if (reply.failure) return Outcome::no_answer;
  const bool no_such_route = reply.status == 404 || reply.status == 405 || reply.status == 501;
  return reply.ok() || no_such_route ? Outcome::not_supported : Outcome::http_error;
}

std::string server_message(const HttpResponse& reply) {
  const Json body = parse(reply);
  const Json& error = member(body, "error");
  for (const Json* place :
       {&member(error, "message"), &error, &member(body, "message"), &member(body, "detail")}) {
    if (place->is_string()) return text_of(*place);
  }
  return body.is_discarded() && !trim(reply.body).starts_with('<') ? std::string{trim(reply.body)} : "";
}

std::string problem_of(const HttpResponse& reply, std::span<const Header> headers) {
  if (reply.failure) return reply.problem;
  if (reply.ok()) return "the reply is not a list of models";
  std::string message = server_message(reply);
  std::vector<std::string> secrets;
  for (const Header& header : headers) secrets.push_back(header.value.substr(header.value.rfind(' ') + 1));
  redact(message, secrets);
  return fmt::format("HTTP {}{}{}", reply.status, message.empty() ? "" : ": ", excerpt(message, 200));
}

std::vector<ServedModel> read_models(const Json& entries) {
  std::vector<ServedModel> models;
  for (const Json& entry : entries) {
    ServedModel model{text_of(member(entry, "id")), length_of(member(entry, "max_model_len"))};
    if (const std::string parent = text_of(member(entry, "parent"));
        !model.max_model_len && !parent.empty()) {
      // vLLM lists an adapter after its base model, whose limit it has.
      const auto base = std::ranges::find(models, parent, &ServedModel::id);
      if (base != models.end()) model.max_model_len = base->max_model_len;
    }
    if (!model.id.empty()) models.push_back(std::move(model));
  }
  return models;
}

std::optional<ServerType> recognize(const Json& entry) {
  const std::string owner = text_of(member(entry, "owned_by"));
  if (owner == "llamacpp") return ServerType::llamacpp;
  if (owner == "library" || owner == "ollama") return ServerType::ollama;
  return std::nullopt;
}

void fill_lengths(std::vector<ServedModel>& models, const Json& length) {
  for (ServedModel& model : models) {
    if (!model.max_model_len) model.max_model_len = length_of(length);
  }
}

}  // namespace

Discovery discover(const ServerPlan& server, std::span<const Header> headers, Duration timeout) {
  HttpClient client;
  const auto get = [&](std::string_view route) {
    return client.send({.url = server.base_url + std::string{route},
                        .headers = {headers.begin(), headers.end()},
                        .tls = {server.cert_path, server.key_path, server.ca_path, server.verify_tls},
                        .connect_timeout = timeout,
                        .timeout = timeout,
                        .max_body_bytes = std::size_t{4} << 20U});
  };
  const auto json_of = [](const HttpResponse& reply) { return reply.ok() ? parse(reply) : Json{}; };

  const HttpResponse reply = get("/v1/models");
  const Json list = json_of(reply);
  const Json& entries = list.is_array() ? list : member(list, "data");
  Discovery result{.status = reply.status};
  if (entries.is_array()) {
    result.models = read_models(entries);
    if (!entries.empty()) result.looks_like = recognize(entries.front());
  } else if (text_of(member(list, "object")) != "list") {  // Ollama's empty list has a null for `data`.
    result.outcome = outcome_of(reply);
    result.problem = "GET /v1/models: " + problem_of(reply, headers);
  }

  const bool lacks_length =
      std::ranges::any_of(result.models, [](const auto& m) { return !m.max_model_len; });
  if (server.type == ServerType::tgi && (lacks_length || result.outcome == Outcome::not_supported)) {
    const Json info = json_of(get("/info"));
    if (const std::string id = text_of(member(info, "model_id")); result.models.empty() && !id.empty()) {
      result = {.status = reply.status, .models = {{.id = id}}};
    }
    fill_lengths(result.models, member(info, "max_total_tokens"));
  } else if (lacks_length && result.looks_like.value_or(server.type) == ServerType::llamacpp) {
    // The list's n_ctx_train is the length of training, not the server's limit.
    const Json properties = json_of(get("/props"));
    fill_lengths(result.models, member(member(properties, "default_generation_settings"), "n_ctx"));
  }
  return result;
}

}  // namespace inferometer::remote
