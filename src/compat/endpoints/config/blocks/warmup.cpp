#include "compat/endpoints/config/blocks/blocks.hpp"

namespace inferometer::compat::endpoints {

Setting warmup_block() {
  std::vector<Setting> keys{
      boolean("enabled", "Sends requests ahead of the measured ones, under the same load.")
          .defaults_to("false")
          .alias("--warmup"),
      integer("n_requests", "How many. Unset: as many as there are rows.")
          .at_least(1)
          .at_most(most_requests)
          .alias("--warmup-requests"),
      boolean("salt", "Starts each of their prompts differently, to keep measured ones out of the cache.")
          .defaults_to("true")
          .alias("--warmup-salt"),
      boolean("drain", "Waits for their replies before measuring.")
          .defaults_to("false")
          .alias("--warmup-drain"),
      seed_key("warmup_random_seed", "Fixes their times, order and salts.").alias("--warmup-seed"),
  };
  return block("warmup", "Requests that are not measured.", std::move(keys)).always();
}

void read_warmup(Node& root, Plan& plan, Findings& findings) {
  Node& warmup = root.at("settings").at("warmup");
  WarmupPlan result;
  result.seed = read_seed(warmup.at("warmup_random_seed"), findings);
  if (!warmup["enabled"].is_true()) {
    for (const Node& key : warmup.children) {
      if (key.origin.is_flag && key.written && key.key != "enabled" && key.text != "false")
        findings.warn(key, "has no effect without --warmup");
    }
    return;
  }
  if (const auto count = warmup["n_requests"].optional_integer())
    result.num_requests = static_cast<std::uint64_t>(*count);
  result.salt = warmup["salt"].is_true();
  if (!result.salt) {
    findings.warn(warmup["salt"], "is off, so the warm-up may fill the server's cache with measured prompts",
                  "leave it out to salt them");
  }
  const Duration wait =
      root["settings.drain.warmup_timeout_s"].optional_seconds().value_or(from_seconds(max_seconds));
  result.drain_timeout = warmup["drain"].is_true() ? wait : 0s;
  plan.load.warmup = result;
}

}  // namespace inferometer::compat::endpoints
