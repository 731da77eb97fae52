#include "run/profiler.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/log.hpp"
#include "remote/http.hpp"

namespace inferometer::run {

void Profiler::start() {
  for (const std::string& url : server_.profiled_urls) {
    if (post(url + "/start_profile")) started_.push_back(url);
  }
}

void Profiler::stop() {
  for (const std::string& url : std::exchange(started_, {})) post(url + "/stop_profile");
}

// These may be other hosts than the measured ones, so they get no key.
bool Profiler::post(const std::string& url) const {
  remote::HttpRequest request;
  request.method = remote::HttpRequest::Method::post;
  request.url = url;
  request.as_the_load = true;
  request.tls.verify = server_.verify_tls;
  request.timeout = 30s;
  const remote::HttpResponse response = remote::HttpClient{}.send(request);
  if (response.ok()) {
    log::info("Profiler: " + url);
    return true;
  }
  log::warning({.problem = fmt::format(
                    "the profiler did not answer {}: {}", url,
                    response.failure ? response.problem : fmt::format("status {}", response.status)),
                .hint = response.status == 404 ? "start the server with its profiler turned on" : ""});
  return false;
}

}  // namespace inferometer::run
