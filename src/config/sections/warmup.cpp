#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting warmup_block() {
  std::vector<Setting> keys{
      integer("num_requests", "How many to send.").within(1, 1e12),
      seconds("duration", "How long to send them for, in place of `num_requests`.").above(0),
      boolean("salt", "Starts each prompt with unique text, so that the server's prefix cache stays cold.")
          .defaults_to("true"),
      boolean("drain", "Waits for their replies before measuring.").defaults_to("true"),
      seconds("drain_timeout", "The limit on that wait.").defaults_to("240").used_with("drain", {"true"}),
      integer("seed", "Fixes their times and salts. Unset: follows from `base_seed`."),
  };
  return block("warmup", "The first stage's requests and load, sent ahead of it and not measured.",
               std::move(keys));
}

std::optional<WarmupPlan> read_warmup(const Node& warmup, Seed run_seed, Findings& findings) {
  if (!warmup.is_set()) return std::nullopt;
  if (warmup["num_requests"].is_set() == warmup["duration"].is_set()) {
    findings.refuse(warmup, "needs one of num_requests and duration",
                    "such as {num_requests: 50} or {duration: 30}");
    return std::nullopt;
  }
  if (!warmup["salt"].is_true()) {
    findings.warn(warmup["salt"],
                  "is off, so the warm-up fills the server's prefix cache with measured prompts");
  }
  const auto seed = warmup["seed"].optional_integer();
  return WarmupPlan{.num_requests = warmup["num_requests"].optional_integer(),
                    .duration = warmup["duration"].optional_seconds(),
                    .salt = warmup["salt"].is_true(),
                    .drain_timeout = warmup["drain"].is_true() ? warmup["drain_timeout"].seconds() : 0s,
                    .seed = rng_for(seed ? static_cast<Seed>(*seed) : run_seed, "warm-up", 0).next()};
}

}  // namespace inferometer::config
