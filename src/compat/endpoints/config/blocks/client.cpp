#include <algorithm>

#include "compat/endpoints/config/blocks/blocks.hpp"

namespace inferometer::compat::endpoints {

Setting client_block() {
  std::vector<Setting> keys{
      integer("max_connections", "The most requests in flight; the rest wait. -1: no limit.")
          .at_least(-1)
          .defaults_to("-1")
          .alias("--max-connections"),
      integer("warmup_connections",
              "Connections to open before each phase. -1: over TLS, as many as the load needs.")
          .at_least(-1)
          .defaults_to("-1"),
      seconds("max_idle_time", "A connection that has been idle for longer is not reused.").defaults_to("4"),
      boolean("insecure", "Skips the check of the server's certificate.")
          .defaults_to("false")
          .alias("--insecure"),
      boolean("stream_all_chunks", "Puts every chunk in the event log.").defaults_to("false"),
      integer("num_workers", tunes_python).at_least(-1).defaults_to("-1").alias("--workers"),
      text("log_level", tunes_python).defaults_to("INFO"),
      object("transport", tunes_python).defaults_to("{type: zmq}").or_null(),
      number("auto_warmup_budget_fraction", tunes_python).above(0).at_most(1).defaults_to("0.25"),
      integer("max_concurrent_warmup_connects", tunes_python)
          .at_least(1)
          .defaults_to("128")
          .alias("--max-concurrent-warmup-connects"),
      seconds("worker_initialization_timeout", tunes_python).defaults_to("60"),
      seconds("worker_graceful_shutdown_wait", tunes_python).defaults_to("0.5"),
      seconds("worker_force_kill_timeout", tunes_python).defaults_to("0.5"),
      integer("min_required_connections", tunes_python).defaults_to("-1"),
      choice("worker_gc_mode", tunes_python, {"disabled", "relaxed", "system"}).defaults_to("relaxed"),
  };
  return block("client", "Connections.", std::move(keys)).always();
}

void read_client(const Node& client, Plan& plan, Findings& findings) {
  plan.server.verify_tls = !client["insecure"].is_true();
  plan.server.max_idle = client["max_idle_time"].seconds();
  note_python_keys(client, client_block(), findings);
  if (const std::int64_t ahead = client["warmup_connections"].integer(); ahead >= 0)
    plan.load.open_connections = ahead;
  const std::int64_t cap = client["max_connections"].integer();
  if (cap == 0) findings.refuse(client["max_connections"], "must be -1 or at least 1");
  if (cap <= 0) return;
  if (plan.load.open_connections > cap) plan.load.open_connections = cap;
  if (plan.load.all_at_once) {
    std::optional<std::int64_t>& in_flight = plan.load.stages.front().concurrency;
    in_flight = std::min(*in_flight, cap);
  } else {
    plan.load.max_in_flight = cap;
  }
}

}  // namespace inferometer::compat::endpoints
