#include "engine/live/preparer.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "engine/control/cancellation.hpp"
#include "engine/live/texts.hpp"
#include "engine/live/tracing/context.hpp"
#include "model/routes.hpp"
#include "net/tunnel.hpp"

namespace inferometer::engine {
namespace {

std::vector<net::Address> addresses_of(const Proxy& proxy) {
  try {
    return net::resolve(proxy.host, proxy.port);
  } catch (const Error& error) {
    throw Error{"HTTPS_PROXY: " + error.diagnostics().front().problem,
                "correct it, or name the server in NO_PROXY"};
  }
}

net::Endpoint endpoint_of(const std::string& text, const Plan& plan) {
  const ServerPlan& server = plan.server;
  const net::Url url = net::parse_url(text);
  const std::optional<Proxy> proxy = proxy_for(text);
  net::Endpoint endpoint{.addresses = proxy ? addresses_of(*proxy) : net::resolve(url.host, url.port),
                         .connect_timeout = plan.load.connect_timeout,
                         .max_idle = server.max_idle};
  if (endpoint.addresses.size() > 1)
    endpoint.sharing = std::max<std::size_t>(net::put_accepting_first(endpoint.addresses), 1);
  if (proxy) {
    endpoint.tunnel_request = net::tunnel_request(*proxy, url);
    log::info(fmt::format("Reaching {} through the proxy {}, whose delays are part of every latency",
                          url.host, proxy->authority()));
  } else if (endpoint.sharing > 1 && url.host != "localhost") {
    log::info(fmt::format("Spreading the load over {} addresses of {}", endpoint.sharing, url.host));
  }
  if (url.tls) {
    endpoint.tls = net::TlsContext::client({.host = url.host,
                                            .ca_path = server.ca_path,
                                            .verify = server.verify_tls,
                                            .cert_path = server.cert_path,
                                            .key_path = server.key_path});
  }
  return endpoint;
}

std::uint64_t hash_prompt(const Request& request) {
  std::uint64_t hash = 0;
  const auto add = [&](const auto& data) {
    hash = XXH3_64bits_withSeed(data.data(), data.size() * sizeof data[0], hash);
  };
  add(request.cache_salt);
  add(request.prompt);
  add(request.prompt_ids);
  for (const Message& message : request.messages) {
    add(message.role);
    add(message.content);
    for (const ContentPart& part : message.parts) add(part.data);
    for (const JsonField& field : message.fields) add(field.json);
  }
  return hash;
}

// The stand-in for a tokenizer takes a Chinese or Japanese character as a token, where a real one may join
// three.
std::int64_t fewest_tokens(std::int64_t pieces, std::string_view body) {
  const auto wide =
      std::ranges::count_if(body, [](char byte) { return static_cast<unsigned char>(byte) >= 0xE0; });
  return std::max(pieces - 2 * wide / 3, pieces / 3);
}

}  // namespace

std::vector<net::Endpoint> endpoints_of(const Plan& plan) {
  std::vector<net::Endpoint> endpoints;
  for (const std::string& url : all_urls(plan.server)) endpoints.push_back(endpoint_of(url, plan));
  return endpoints;
}

Preparer::Preparer(const Plan& plan, bool lengths_known)
    : plan_{plan}, urls_{all_urls(plan.server)}, bodies_{plan}, lengths_known_{lengths_known} {
  const auto add_framers = [&](const Plan& spoken, const wire::BodyWriter& bodies) {
    auto& framers = framers_.at(static_cast<std::size_t>(spoken.api.type)) = {};
    for (const std::string& text : urls_) {
      const net::Url url = net::parse_url(text);
      framers.emplace_back(url.authority, with_query(plan.server, url.path + bodies.route()),
                           wire::request_headers(spoken));
    }
  };
  add_framers(plan, bodies_);
  for (const Plan& other : wire::plans_by_api(plan)) add_framers(other, bodies_.of(other.api.type));
  constexpr std::string_view of_run = "{run}";
  id_prefix_ = plan.api.request_id_prefix;
  if (const std::size_t at = id_prefix_.find(of_run); at != std::string::npos)
    id_prefix_.replace(at, of_run.size(), fmt::format("{:08x}", plan.load.cache.name_space >> 32U));
}

std::unique_ptr<Prepared> Preparer::prepare(const Request& request) const {
  const wire::BodyWriter& bodies = bodies_.of(request.api);
  std::string body = bodies.body(request);
  auto prepared = std::make_unique<Prepared>();
  prepared->api = request.api.value_or(plan_.api.type);
  prepared->constraint = bodies.constraint(request);
  prepared->due = request.due;
  prepared->route = route_of(request, urls_.size());
  prepared->bytes = framers_[static_cast<std::size_t>(prepared->api)][prepared->route.server].frame(
      body, own_headers(request, prepared->record));
  prepared->cancel_after = cancel_after(plan_, request.id);
  Record& record = prepared->record;
  record.id = request.id;
  record.tags = request.tags;
  if (urls_.size() > 1) record.tags.url = urls_[prepared->route.server];
  record.turn = request.turn;
  record.sample = request.sample;
  record.model = request.model;
  record.media = request.media;
  record.row = request.row;
  record.skipped_rows = request.skipped_rows;
  record.prompt_hash = hash_prompt(request);
  record.reusable = reuse_.add(request, prepared->route.server);
  record.request_bytes = static_cast<std::int64_t>(body.size());
  record.max_tokens = bodies.max_tokens(request);
  record.may_stop_early = request.may_stop_early;
  if (lengths_known_) record.client_prompt_tokens = request.prompt_tokens;
  if (!lengths_known_ && request.prompt_tokens)
    record.rough_prompt_tokens = fewest_tokens(*request.prompt_tokens, body);
  if (plan_.report.tool && plan_.report.tool->needs_texts) record.texts = texts_of(request);
  if (keep_bodies_) record.bodies = Bodies{.request = std::move(body)};
  return prepared;
}

std::vector<Header> Preparer::own_headers(const Request& request, Record& record) const {
  std::vector<Header> headers = request.headers;
  if (!id_prefix_.empty()) {
    // Servers refuse an id that is still in use.
    const RequestId& id = request.id;
    const std::string stage =
        id.phase == Phase::measure && id.stage == 0 ? "" : fmt::format("{}{}-", name_of(id.phase), id.stage);
    headers.push_back({"x-request-id", fmt::format("{}{}{}", id_prefix_, stage, id.index)});
  }
  const auto& tracing = plan_.tracing;
  if (!tracing) return headers;
  record.span = request_context(*tracing, reported_, request);
  if (tracing->propagate) headers.push_back({"traceparent", traceparent(*record.span)});
  if (tracing->with_content && record.span->sampled)
    record.content =
        std::make_shared<SpanContent>(SpanContent{request.prompt, request.messages, request.fields});
  return headers;
}

}  // namespace inferometer::engine
