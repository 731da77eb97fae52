#include "run/await_servers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "base/log.hpp"
#include "remote/discovery.hpp"
#include "wire/request_head.hpp"

namespace inferometer::run {

void await_servers(const Plan& plan, const std::stop_token& stop,
                   const std::function<void()>& while_waiting) {
  if (!plan.server.wait) return;
  const Instant start = now();
  const Instant deadline = start + *plan.server.wait;
  const std::string limit = describe_duration(*plan.server.wait);
  ServerPlan server = plan.server;
  for (const std::string& url : all_urls(plan.server)) {
    server.base_url = url;
    Instant next_log = now();
    while (const auto sign = remote::sign_of_loading(server, wire::request_headers(plan))) {
      if (stop.stop_requested()) throw Error{"the run was stopped while it waited for the server"};
      if (while_waiting) while_waiting();
      if (now() >= deadline) {
        throw Error{fmt::format("the server at {} was not ready after {}: {}", url, limit, *sign),
                    "check the URL and the server's log, or give --wait a longer time"};
      }
      if (now() >= next_log) {
        log::info(fmt::format("Waiting up to {} for the server at {}: {}", limit, url, *sign));
        next_log = now() + 30s;
      }
      std::this_thread::sleep_until(
          std::min(deadline, now() + std::clamp<Duration>((now() - start) / 4, 20ms, 500ms)));
    }
  }
}

bool servers_are_ready(const Plan& plan) {
  return std::ranges::none_of(all_urls(plan.server), [&](const std::string& url) {
    ServerPlan server = plan.server;
    server.base_url = url;
    return remote::sign_of_loading(server, wire::request_headers(plan)).has_value();
  });
}

}  // namespace inferometer::run
