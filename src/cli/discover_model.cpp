#include "cli/discover_model.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "remote/discovery.hpp"
#include "wire/request_head.hpp"
#include "workload/replay/models.hpp"

namespace inferometer::cli {
namespace {

using Found = remote::Discovery::Outcome;

constexpr auto name_the_model = "name it with --model or server.model_name";

void handle_no_list(const remote::Discovery& found, const ServerPlan& server) {
  if (found.outcome == Found::unreachable) {
    throw Error{fmt::format("cannot reach the server at {}: {}", server.base_url, found.problem),
                "check the URL and that the server is up, or try --server.type sim"};
  }
  if (found.outcome == Found::tls_failure) {
    throw Error{"cannot agree on TLS with the server: " + found.problem,
                "server.ca_path trusts a private authority; server.cert_path sends a client certificate"};
  }
  const bool refused = found.status == 401 || found.status == 403;
  const std::string problem = found.problem.empty() ? "its list is empty" : found.problem;
  if (server.model.empty()) {
    throw Error{"cannot learn the model's name from the server: " + problem,
                refused ? "pass its key with --api-key or server.api_key" : name_the_model};
  }
  if (refused) {
    log::warning(
        {.problem = "the server refused to list its models: " + problem, .hint = "check server.api_key"});
  } else {
    log::debug("the server lists no models: " + problem);
  }
}

std::string describe_listed(const std::string& model, const std::vector<remote::ServedModel>& models) {
  std::vector<std::string_view> names(models.size());
  std::ranges::transform(models, names.begin(), &remote::ServedModel::id);
  const std::string_view suggestion = near_miss(model, names).value_or(names.front());
  return fmt::format("it lists \"{}\"{}", excerpt(suggestion, 200),
                     names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
}

void require_adapters(const std::vector<AdapterShare>& adapters,
                      const std::vector<remote::ServedModel>& models) {
  for (const AdapterShare& adapter : adapters) {
    if (std::ranges::count(models, adapter.name, &remote::ServedModel::id) > 0) continue;
    throw Error{
        fmt::format("the server does not list the adapter \"{}\" of load.lora_traffic_split", adapter.name),
        describe_listed(adapter.name, models) + "; server.discover: false skips this check"};
  }
}

// inference-perf reads these names and never sends them, so a config of its users may hold stale ones.
void require_replay_models(const Plan& plan, const std::vector<remote::ServedModel>& models) {
  for (const std::string& name : workload::replay_models(plan)) {
    if (std::ranges::count(models, name, &remote::ServedModel::id) > 0) continue;
    throw Error{
        fmt::format("the server does not list the model \"{}\" of static_model_name or model_mapping",
                    excerpt(name, 200)),
        describe_listed(name, models) + "; remove those keys to send every call to server.model_name"};
  }
}

// Returns the model's context length there.
std::optional<std::int64_t> ask_server(ServerPlan& server, const Plan& plan) {
  const auto headers = wire::request_headers(plan);
  const remote::Discovery found = remote::discover(server, headers);
  if (found.models.empty()) {
    handle_no_list(found, server);
    return std::nullopt;
  }
  if (found.looks_like && found.looks_like != server.type && !plan.data.indexed) {
    log::info(fmt::format("The model list looks like that of server.type {}, but bodies are written for {}",
                          name_of(*found.looks_like), name_of(server.type)));
  }
  if (server.model.empty()) {
    server.model = found.models.front().id;
    log::info(fmt::format("Using the server's first model, {}", excerpt(server.model, 200)));
  }
  require_adapters(plan.load.adapters, found.models);
  require_replay_models(plan, found.models);
  const auto listed = std::ranges::find(found.models, server.model, &remote::ServedModel::id);
  if (listed != found.models.end()) return listed->max_model_len;
  log::warning({.problem = fmt::format("the server at {} does not list the model \"{}\"", server.base_url,
                                       server.model),
                .hint = describe_listed(server.model, found.models)});
  return std::nullopt;
}

}  // namespace

void discover_model(Plan& plan) {
  if (!plan.server.discover) return;
  ServerPlan server = plan.server;
  std::optional<std::int64_t> shortest;
  for (const std::string& url : all_urls(plan.server)) {
    server.base_url = url;
    if (const auto length = ask_server(server, plan))
      shortest = std::min(*length, shortest.value_or(*length));
  }
  plan.server.model = server.model;
  if (!plan.server.max_model_len) plan.server.max_model_len = shortest;
}

}  // namespace inferometer::cli
