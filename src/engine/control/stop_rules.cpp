#include "engine/control/stop_rules.hpp"

#include <fmt/core.h>

namespace inferometer::engine {

std::optional<Stop> StopRules::observe(const Record& record) {
  if (auto opened = breakers_.observe(record)) {
    return Stop{StopCause::breaker_open, {.problem = "stopping, as " + *std::move(opened)}};
  }
  if (record.outcome == Outcome::cancelled) return std::nullopt;
  if (record.sent || !record.error || record.lacked_socket) {
    refused_since_.reset();
    return std::nullopt;
  }
  refused_since_ = refused_since_.value_or(record.start);
  if (!give_up_after_ || record.end - *refused_since_ < *give_up_after_) return std::nullopt;
  return Stop{StopCause::server_gone,
              {.problem = fmt::format("stopping, as the server has taken no connection for {}: {}",
                                      describe_duration(record.end - *refused_since_), record.error->message),
               .hint = "check that it is up; load.give_up_after sets how long to keep trying"}};
}

}  // namespace inferometer::engine
