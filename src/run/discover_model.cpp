#include "run/discover_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "model/servers.hpp"
#include "remote/discovery.hpp"
#include "replay/models.hpp"
#include "sessions/replay/models.hpp"
#include "wire/request_head.hpp"

namespace inferometer::run {
namespace {

using Found = remote::Discovery::Outcome;

constexpr auto name_the_model = "name it with --model or server.model_name";

void handle_no_list(const remote::Discovery& found, const ServerPlan& server) {
  if (found.outcome == Found::unreachable) {
    throw Error{fmt::format("cannot reach the server at {}: {}", server.base_url, found.problem),
                "check the URL and that the server is up; --wait waits for one that is loading, and "
                "--server.type sim needs none"};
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

// A name is an adapter's number, its path, or its file's name with or without the ending.
void number_adapters(Plan& plan, const ServerPlan& server) {
  const auto loaded = remote::numbered_adapters(server, wire::request_headers(plan));
  for (AdapterShare& adapter : plan.load.adapters) {
    const auto found = std::ranges::find_if(loaded, [&](const remote::NumberedAdapter& one) {
      const std::filesystem::path path{one.path};
      return adapter.name == std::to_string(one.id) || path == adapter.name ||
             path.filename() == adapter.name || path.stem() == adapter.name;
    });
    if (found == loaded.end()) {
      throw Error{fmt::format("the server at {} has not loaded the adapter \"{}\" of load.lora_traffic_split",
                              server.base_url, adapter.name),
                  "name the file or the number of one that its /lora-adapters lists"};
    }
    if (adapter.id.value_or(found->id) != found->id)
      throw Error{fmt::format("the servers number the adapter \"{}\" differently", adapter.name),
                  "load the adapters in one order"};
    adapter.id = found->id;
  }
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

// For a run whose model is an adapter.
void name_adapter(ServerPlan& server, const remote::ServedModel& adapter, ApiType api) {
  const Server row = answering(server);
  if (row.adapter_field != AdapterField::after_colon) return;
  if (!row.adapters.has(api) || !traits_of(api).only_server.empty()) {
    throw Error{
        fmt::format("the model \"{}\" is an adapter, and {} would answer the {} API with the base model",
                    excerpt(adapter.id, 200), row.title, name_of(api)),
        "use --api.type chat"};
  }
  server.model = adapter.parent + ':' + adapter.id;
}

// `server` has one of the plan's URLs, and takes what is learnt there. Returns the model's context length.
std::optional<std::int64_t> ask_server(ServerPlan& server, const Plan& plan) {
  const remote::Discovery found = remote::discover(server, wire::request_headers(plan));
  server.identity = found.identity;
  if (found.route_prefix) server.route_prefix = found.route_prefix;
  if (found.models.empty()) {
    handle_no_list(found, server);
    return std::nullopt;
  }
  const Server row = answering(server);
  server.listed_models.resize(found.models.size());
  std::ranges::transform(found.models, server.listed_models.begin(), &remote::ServedModel::id);
  if (server.model.empty()) server.model = workload::usual_logged_model(plan.data, server);
  if (server.model.empty()) {
    if (hosted_at(server.base_url) && found.models.size() > 1)
      throw Error{
          fmt::format("{} has {}, and none is named", row.title, count_of(found.models.size(), "model")),
          name_the_model};
    server.model = found.models.front().id;
    log::info(fmt::format("Using the server's first model, {}", excerpt(server.model, 200)));
  }
  if (row.lists_adapters) require_adapters(plan.load.adapters, found.models);
  require_replay_models(plan, found.models);
  const auto listed = std::ranges::find_if(found.models, [&](const remote::ServedModel& model) {
    return is_listed_as(server.model, model.id) || model.parent + ':' + model.id == server.model;
  });
  if (listed != found.models.end()) {
    if (!listed->parent.empty()) name_adapter(server, *listed, plan.api.type);
    server.model_root = listed->root;
    return listed->max_model_len;
  }
  log::warning({.problem = fmt::format("the server at {} does not list the model \"{}\"", server.base_url,
                                       server.model),
                .hint = describe_listed(server.model, found.models)});
  return std::nullopt;
}

// What holds for them all: the same kind and release, routed if any is.
std::optional<ServerIdentity> common_identity(std::optional<ServerIdentity> a,
                                              const std::optional<ServerIdentity>& b) {
  if (!a || !b || a->type != b->type) return std::nullopt;
  a->is_routed = a->is_routed || b->is_routed || a->version != b->version;
  return a;
}

void ask_servers(Plan& plan) {
  const std::optional<ServerIdentity> by_url = plan.server.identity;
  ServerPlan server = plan.server;
  std::optional<std::int64_t> shortest;
  for (const std::string& url : all_urls(plan.server)) {
    server.base_url = url;
    server.identity = by_url;
    if (const auto length = ask_server(server, plan))
      shortest = std::min(*length, shortest.value_or(*length));
    plan.server.identity = url == plan.server.base_url
                               ? server.identity
                               : common_identity(plan.server.identity, server.identity);
  }
  plan.server.model = server.model;
  plan.server.model_root = server.model_root;
  plan.server.listed_models = server.listed_models;
  plan.server.route_prefix = server.route_prefix;
  if (!plan.server.max_model_len) plan.server.max_model_len = shortest;
}

void take_type(Plan& plan) {
  ServerPlan& server = plan.server;
  // A hosted API's list is easily taken for a gateway's, so the user's word counts for more.
  if (!server.detects_type && answering(server).usual_api && !hosted_at(server.base_url))
    server.identity.reset();
  // The simulator takes any body.
  if (!server.identity || server.identity->type == ServerType::sim) return;
  if (server.detects_type) server.type = server.identity->type;
  if (server.type == server.identity->type || plan.report.tool) return;
  log::warning({.problem = fmt::format("the server is {}, but bodies are written for server.type {}",
                                       describe(*server.identity), name_of(server.type)),
                .hint = "leave server.type out"});
}

}  // namespace

void discover_model(Plan& plan) {
  plan.server.names_model = !plan.server.model.empty();
  if (plan.server.discover) ask_servers(plan);
  take_type(plan);
  if (plan.load.adapters.empty() || answering(plan.server).adapter_field != AdapterField::lora_ids) return;
  ServerPlan server = plan.server;
  for (const std::string& url : all_urls(plan.server)) {
    server.base_url = url;
    number_adapters(plan, server);
  }
}

}  // namespace inferometer::run
