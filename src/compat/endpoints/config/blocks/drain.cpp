#include "compat/endpoints/config/blocks/blocks.hpp"

namespace inferometer::compat::endpoints {

Setting drain_block() {
  std::vector<Setting> keys{
      seconds("warmup_timeout_s", "The wait for the warm-up's last replies; null is no limit.")
          .above(0)
          .defaults_to("240")
          .or_null()
          .alias("--warmup-drain-timeout"),
      seconds("performance_timeout_s", "The wait for the last measured replies; null is no limit.")
          .above(0)
          .defaults_to("240")
          .or_null()
          .alias("--performance-drain-timeout"),
      seconds("accuracy_timeout_s", "The wait for the last replies to score. Unset: no limit.")
          .above(0)
          .alias("--accuracy-drain-timeout"),
      seconds("metrics_drain_timeout_s", tunes_python).defaults_to("0").alias("--metrics-drain-timeout"),
      integer("metrics_tokenizer_workers", tunes_python)
          .at_least(0)
          .defaults_to("4")
          .or_null()
          .alias("--metrics-tokenizer-workers"),
  };
  return block("drain", "How long a phase waits once its last request is sent.", std::move(keys)).always();
}

void read_drain(const Node& drain, Plan& plan, Findings& findings) {
  plan.load.drain_timeout = drain["performance_timeout_s"].optional_seconds();
  note_python_keys(drain, drain_block(), findings);
}

}  // namespace inferometer::compat::endpoints
