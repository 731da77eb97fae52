#include "config/sections/sections.hpp"

// The keys under `load` that say what to do when a request goes wrong, or should.
namespace inferometer::config {

std::vector<Setting> fault_keys() {
  return {
      seconds("request_timeout", "The limit on a whole request. Unset or 0: no limit."),
      seconds("connect_timeout", "The limit on opening a connection.").at_least(0.001).defaults_to("30"),
      seconds("stall_timeout",
              "The limit on the wait for a reply's next output; pings do not count. 0: no limit. Unset: 300, "
              "or no limit if "
              "`request_timeout` is set."),
      seconds("give_up_after",
              "Ends the run once the server has taken no connection for this long. 0: never.")
          .defaults_to("30"),
      seconds("shard_join_timeout",
              "How long a shard waits for the others to be launched, before it goes on without. Unset: 300.")
          .at_least(1),
      seconds("shard_silence_timeout",
              "How long a shard may give no sign of life, before the others go on without it. Unset: 30.")
          .at_least(1),
      integer("rate_limit_retries",
              "Further attempts at a request that got status 429, or the one by which the server says that "
              "it is overloaded.")
          .within(0, 100)
          .defaults_to("0"),
      integer("request_retries", "Further attempts at a request whose connection failed before any reply.")
          .within(0, 100)
          .defaults_to("0"),
      seconds("request_retry_backoff_sec",
              "The wait before a first retry, which then doubles. A `Retry-After` replaces it.")
          .defaults_to("0.5"),
      block("cancellation", "Hangs up on some requests, as users who lose interest do.",
            {
                number("share", "The share of requests.").within(0, 1).required(),
                seconds("after", "How long after sending one.").defaults_to("0"),
            }),
  };
}

void read_faults(const Node& load, LoadPlan& plan) {
  const auto limit = [&](std::string_view key) {
    return load[key].optional_number() > 0 ? load[key].optional_seconds() : std::nullopt;
  };
  plan.request_timeout = limit("request_timeout");
  plan.connect_timeout = load["connect_timeout"].seconds();
  plan.stall_timeout = load["stall_timeout"].is_set() || plan.request_timeout ? limit("stall_timeout") : 300s;
  plan.give_up_after = limit("give_up_after");
  ShardTimeouts& shards = plan.shard_timeouts;
  shards.join = limit("shard_join_timeout").value_or(shards.join);
  shards.silence = limit("shard_silence_timeout").value_or(shards.silence);
  plan.retry = {.rate_limited = static_cast<std::uint32_t>(load["rate_limit_retries"].integer()),
                .unanswered = static_cast<std::uint32_t>(load["request_retries"].integer()),
                .backoff = load["request_retry_backoff_sec"].seconds()};
  if (const Node& cancellation = load["cancellation"]; cancellation.is_set()) {
    plan.cancellation = {.share = cancellation["share"].number(), .after = cancellation["after"].seconds()};
  }
}

}  // namespace inferometer::config
