#include <cmath>

#include "compat/endpoints/config/blocks/blocks.hpp"
#include "config/scalar.hpp"

namespace inferometer::compat::endpoints {
namespace {

// A bare number is milliseconds, which the tree holds afterwards.
Duration read_milliseconds(Node& node, Findings& findings) {
  std::optional<double> count = to_number(node);
  if (const auto seconds = count ? std::nullopt : to_time(node)) count = std::floor(*seconds * 1000 + 1e-6);
  if (!count || *count < 0 || *count > max_seconds * 1000 || *count != std::floor(*count)) {
    findings.refuse(node, "must be whole milliseconds, or a time such as 90s or 10m, of up to ten years");
    count = 0;
  }
  node.assign(integer_node(static_cast<std::int64_t>(*count)));
  return std::chrono::milliseconds{node.integer()};
}

}  // namespace

Setting runtime_block() {
  std::vector<Setting> keys{
      text("min_duration_ms",
           "With the rate, sets the count; 0 sends each row once. Milliseconds, or a time such as 10m.")
          .defaults_to("600000")
          .alias("--duration"),
      text("max_duration_ms", "Cuts the measured phase off. 0: never.").defaults_to("0"),
      integer("n_samples_to_issue", "The count, whatever the duration.")
          .at_least(1)
          .at_most(most_requests)
          .alias("--num-samples"),
      seed_key("scheduler_random_seed", "Fixes the arrival times."),
      seed_key("dataloader_random_seed", "Fixes the order of the rows."),
  };
  return block("runtime", "How much is sent.", std::move(keys)).always();
}

void read_runtime(Node& root, Plan& plan, Findings& findings) {
  Node& runtime = root.at("settings").at("runtime");
  plan.seed = read_seed(runtime.at("scheduler_random_seed"), findings);
  const Duration shortest = read_milliseconds(runtime.at("min_duration_ms"), findings);
  const Duration longest = read_milliseconds(runtime.at("max_duration_ms"), findings);
  if (longest == 0s) return;
  plan.load.time_limit = longest;
  if (longest < shortest)
    findings.refuse(runtime["max_duration_ms"], "is below min_duration_ms", "lower that with --duration");
}

}  // namespace inferometer::compat::endpoints
