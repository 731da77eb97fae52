#include "sim/server/routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "sim/server/generation.hpp"
#include "sim/server/metrics_page.hpp"
#include "sim/server/model_routes.hpp"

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
