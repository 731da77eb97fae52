#include "sim/server/routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "sim/server/requests/fields.hpp"

namespace inferometer::sim {
namespace {

void health(Model& /*model*/, Connection& connection, HttpRequest& /*request*/) {
  connection.respond(200, {});
}

void metrics(Model& model, Connection& connection, HttpRequest& /*request*/) {
  connection.respond_as("text/plain; version=0.0.4; charset=utf-8", 200, metrics_page(model));
}

void readiness(Model& model, Connection& connection, HttpRequest& /*request*/) {
  if (!model.is_ready()) throw Refusal{503, "The model is still loading; see --startup-duration."};
  connection.respond(200, {});
}

// These are parsed on the loop's thread, where a long one would hold up the running streams.
constexpr std::size_t max_body_bytes = std::size_t{64} << 10U;

Fields fields_of(simdjson::dom::parser& parser, const HttpRequest& request) {
  if (request.body.size() > max_body_bytes) {
    throw Refusal{413, fmt::format("This route takes at most {} bytes.", with_commas(max_body_bytes))};
  }
  return parse_fields(parser, request.body);
}

void report_success(Connection& connection, std::string_view name, std::string_view deed) {
  connection.respond(200, json_string(fmt::format("Success: LoRA adapter '{}' {}.", name, deed)));
}

void list_models(Model& model, Connection& connection, HttpRequest& /*request*/) {
  const Settings& settings = model.settings();
  std::string cards;
  const auto add = [&](std::string_view id, std::string_view root, std::string_view parent) {
    cards += fmt::format(R"({}{{"id":{},"object":"model","created":{},"owned_by":"inferometer","root":{},)"
                         R"("parent":{},"max_model_len":{}}})",
                         cards.empty() ? "" : ",", json_string(id), unix_seconds(),
                         json_string(root.empty() ? id : root), parent.empty() ? "null" : json_string(parent),
                         settings.max_model_len);
  };
  for (const std::string& name : settings.model_names) add(name, settings.http.model_root, {});
  for (const Adapter& adapter : settings.http.adapters.list()) {
    add(adapter.name, adapter.path,
        adapter.base_model.empty() ? settings.model_names.front() : adapter.base_model);
  }
  connection.respond(200, fmt::format(R"({{"object":"list","data":[{}]}})", cards));
}

void load_adapter(Model& model, Connection& connection, HttpRequest& request) {
  simdjson::dom::parser parser;
  const Fields fields = fields_of(parser, request);
  const std::string_view name = fields.text("lora_name");
  model.adapters().add({std::string{name}, std::string{fields.text("lora_path", "")}, {}},
                       model.settings().model_names);
  report_success(connection, name, "added");
}

void unload_adapter(Model& model, Connection& connection, HttpRequest& request) {
  simdjson::dom::parser parser;
  const std::string_view name = fields_of(parser, request).text("lora_name");
  if (!model.adapters().remove(name)) {
    throw Refusal{404, fmt::format("The adapter `{}` is not loaded.", excerpt(name, 200)), "lora_name"};
  }
  report_success(connection, name, "removed");
}

// Keeps a body for as long as its client waits.
struct PendingQuery final : Connection::Reply {
  void on_sent(Instant /*at*/) override {}
  void on_end(Connection::End /*end*/) override { connection = nullptr; }
  void on_room() override {}

  Connection* connection = nullptr;
  std::shared_ptr<const std::string> body;
};

template <TokenQuery Which>
void query(Model& model, Connection& connection, HttpRequest& request) {
  const auto pending = std::make_shared<PendingQuery>();
  pending->connection = &connection;
  pending->body = std::make_shared<const std::string>(std::move(request.body));
  connection.attach(pending);
  model.look_up(Which, pending->body, [wanted = std::weak_ptr{pending}](const QueryReply& reply) {
    const auto kept = wanted.lock();
    if (kept && kept->connection != nullptr) kept->connection->respond(reply.status, reply.json);
  });
}

template <Api Which>
void generate(Model& model, Connection& connection, HttpRequest& request) {
  start_generation(model, connection, Which, std::move(request));
}

struct Route {
  std::string_view method, path;
  void (*serve)(Model&, Connection&, HttpRequest&);
};

constexpr std::array routes{
    Route{"POST", "/v1/completions", generate<Api::completions>},
    Route{"POST", "/v1/chat/completions", generate<Api::chat>},
    Route{"POST", "/v1/messages", generate<Api::messages>},
    Route{"POST", "/v1/responses", generate<Api::responses>},
    Route{"POST", "/v1/embeddings", generate<Api::embeddings>},
    Route{"POST", "/v1/rerank", generate<Api::rerank>},
    Route{"POST", "/v1/audio/transcriptions", generate<Api::transcriptions>},
    Route{"POST", "/generate", generate<Api::sglang>},
    Route{"POST", "/inference/v1/generate", generate<Api::token_ids>},
    Route{"POST", "/tokenize", query<TokenQuery::tokenize>},
    Route{"POST", "/detokenize", query<TokenQuery::detokenize>},
    Route{"POST", "/v1/completions/render", query<TokenQuery::render_completion>},
    Route{"POST", "/v1/chat/completions/render", query<TokenQuery::render_chat>},
    Route{"POST", "/v1/messages/count_tokens", query<TokenQuery::count_message>},
    Route{"POST", "/v1/load_lora_adapter", load_adapter},
    Route{"POST", "/v1/unload_lora_adapter", unload_adapter},
    Route{"GET", "/v1/models", list_models},
    Route{"GET", "/health/ready", readiness},
    Route{"GET", "/ready", readiness},
    Route{"GET", "/health", health},
    Route{"GET", "/metrics", metrics},
};

}  // namespace

void route(Model& model, Connection& connection, HttpRequest request) {
  const auto* found = std::ranges::find(routes, request.path, &Route::path);
  if (found == routes.end()) {
    connection.refuse({404, fmt::format("The simulator has no route {}.", excerpt(request.path, 200))});
  } else if (found->method == (request.method == "HEAD" ? "GET" : request.method)) {
    try {
      found->serve(model, connection, request);
    } catch (const Refusal& refusal) {
      connection.refuse(refusal);
    }
  } else {
    const Refusal refusal{405, fmt::format("{} takes {}.", found->path, found->method)};
    connection.respond(refusal.status, refusal.json(), fmt::format("allow: {}\r\n", found->method));
  }
}

}  // namespace inferometer::sim
