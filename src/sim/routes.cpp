#include "sim/routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "sim/generation.hpp"
#include "sim/metrics_page.hpp"

namespace inferometer::sim {
namespace {

void health(Model& /*model*/, Connection& connection, HttpRequest& /*request*/) {
  connection.respond(200, {});
}

void metrics(Model& model, Connection& connection, HttpRequest& /*request*/) {
  connection.respond_as("text/plain; version=0.0.4; charset=utf-8", 200, metrics_page(model));
}

void list_models(Model& model, Connection& connection, HttpRequest& /*request*/) {
  const Settings& settings = model.settings();
  std::string cards;
  for (const std::string& name : settings.model_names) {
    cards += fmt::format(
        R"({}{{"id":{},"object":"model","created":{},"owned_by":"inferometer","parent":null,"max_model_len":{}}})",
        cards.empty() ? "" : ",", json_string(name), unix_seconds(), settings.max_model_len);
  }
  connection.respond(200, fmt::format(R"({{"object":"list","data":[{}]}})", cards));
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
    Route{"GET", "/v1/models", list_models},
    Route{"GET", "/health", health},
    Route{"GET", "/metrics", metrics},
};

}  // namespace

void route(Model& model, Connection& connection, HttpRequest request) {
  const auto* found = std::ranges::find(routes, request.path, &Route::path);
  if (found == routes.end()) {
    connection.refuse({404, fmt::format("The simulator has no route {}.", excerpt(request.path, 200))});
  } else if (found->method == (request.method == "HEAD" ? "GET" : request.method)) {
    found->serve(model, connection, request);
  } else {
    const Refusal refusal{405, fmt::format("{} takes {}.", found->path, found->method)};
    connection.respond(refusal.status, refusal.json(), fmt::format("allow: {}\r\n", found->method));
  }
}

}  // namespace inferometer::sim
