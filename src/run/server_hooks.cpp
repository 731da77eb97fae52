#include "run/server_hooks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "remote/http.hpp"
#include "wire/request_head.hpp"

namespace inferometer::run {
namespace {

remote::HttpResponse post_to(const Plan& plan, const std::string& server, const std::string& path,
                             std::string_view body) {
  const ServerPlan& own = plan.server;
  remote::HttpRequest request;
  request.method = remote::HttpRequest::Method::post;
  request.url = server + path;
  request.body = body;
  request.as_the_load = true;
  request.tls.verify = own.verify_tls;
  // A profiler answers once it has written its trace, and a flush once the server is idle.
  request.timeout = request.stall_timeout = 10min;
  if (std::ranges::count(all_urls(own), server) > 0) {  // The key goes to no other host.
    request.headers = wire::request_headers(plan);
    request.tls = {own.cert_path, own.key_path, own.ca_path, own.verify_tls};
  }
  std::erase_if(request.headers, [](const Header& header) { return header.name == "Content-Type"; });
  request.headers.push_back({"Content-Type", "application/json"});
  return remote::HttpClient{}.send(request);
}

bool tell_profiler(const Plan& plan, const std::string& server, const std::string& path,
                   std::string_view body) {
  const remote::HttpResponse response = post_to(plan, server, path, body);
  if (response.ok()) {
    log::info(fmt::format("Profiler: {}{}", server, path));
    return true;
  }
  log::warning({.problem = fmt::format(
                    "the profiler did not answer {}{}: {}", server, path,
                    response.failure ? response.problem : fmt::format("status {}", response.status)),
                .hint = response.status == 404 ? "start the server with its profiler turned on" : ""});
  return false;
}

}  // namespace

void flush_caches(const Plan& plan) {
  if (plan.server.flush_path.empty()) return;
  Plan as_admin = plan;
  if (!plan.server.flush_key.empty()) as_admin.server.api_key = plan.server.flush_key;
  for (const std::string& url : all_urls(plan.server)) {
    const remote::HttpResponse response = post_to(as_admin, url, plan.server.flush_path, "");
    if (response.ok()) continue;
    throw Error{
        fmt::format("cannot empty the cache at {}{}: {}", url, plan.server.flush_path, response.cause()),
        "leave the flush out, as a run starts cold anyway; vLLM takes one only with VLLM_SERVER_DEV_MODE=1"};
  }
}

void Profiler::start() {
  const ServerPlan& server = plan_.server;
  for (const std::string& url : server.profiled_urls) {
    if (tell_profiler(plan_, url, "/start_profile", server.profile_body) && server.stops_profiler)
      started_.push_back(url);
  }
}

void Profiler::stop() {
  for (const std::string& url : std::exchange(started_, {})) tell_profiler(plan_, url, "/stop_profile", "");
}

}  // namespace inferometer::run
