#include "engine/target.hpp"

#include <xxhash.h>

#include <utility>

namespace inferometer::engine {
namespace {

wire::RequestFramer framer_for(const Plan& plan, std::string_view route) {
  const net::Url url = net::parse_url(plan.server.base_url);
  return {url.authority, url.path + std::string{route}, wire::request_headers(plan)};
}

std::uint64_t hash_prompt(const Request& request) {
  std::uint64_t hash = 0;
  const auto add = [&](const auto& data) {
    hash = XXH3_64bits_withSeed(data.data(), data.size() * sizeof data[0], hash);
  };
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

}  // namespace

net::Endpoint endpoint_of(const Plan& plan) {
  const ServerPlan& server = plan.server;
  const net::Url url = net::parse_url(server.base_url);
  net::Endpoint endpoint{.addresses = net::resolve(url.host, url.port),
                         .connect_timeout = plan.load.connect_timeout};
  if (url.tls) {
    endpoint.tls = net::TlsContext::client({.host = url.host,
                                            .ca_path = server.ca_path,
                                            .verify = server.verify_tls,
                                            .cert_path = server.cert_path,
                                            .key_path = server.key_path});
  }
  return endpoint;
}

Preparer::Preparer(const Plan& plan, bool lengths_known)
    : bodies_{plan},
      framer_{framer_for(plan, bodies_.route())},
      lengths_known_{lengths_known},
      keep_bodies_{plan.report.per_request} {}

std::unique_ptr<Prepared> Preparer::prepare(const Request& request) const {
  std::string body = bodies_.body(request);
  auto prepared = std::make_unique<Prepared>();
  prepared->due = request.due;
  prepared->bytes = framer_.frame(body);
  Record& record = prepared->record;
  record.id = request.id;
  record.tags = request.tags;
  record.media = request.media;
  record.skipped_rows = request.skipped_rows;
  record.prompt_hash = hash_prompt(request);
  record.request_bytes = static_cast<std::int64_t>(body.size());
  record.max_tokens = bodies_.max_tokens(request);
  if (lengths_known_) record.client_prompt_tokens = request.prompt_tokens;
  if (keep_bodies_) record.bodies = Bodies{.request = std::move(body)};
  return prepared;
}

}  // namespace inferometer::engine
