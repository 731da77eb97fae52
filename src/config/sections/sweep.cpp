#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting sweep_block() {
  std::vector<Setting> keys{
      choice("type", "How the rates are spaced.", words_of<SweepSpacing>()).required(),
      integer("num_requests", "Requests in the probe, which sends them over 5 s.")
          .within(1, 1e8)
          .defaults_to("2000"),
      seconds("timeout", "The limit on the probe.").above(0).defaults_to("60"),
      integer("num_stages", "Stages to make.").within(1, 1000).defaults_to("5"),
      seconds("stage_duration", "The length of each.").above(0).defaults_to("180"),
      number("saturation_percentile", "The percentile of the probe's rates that counts as saturation.")
          .within(0, 100)
          .defaults_to("95"),
  };
  return block("sweep", "Finds the rate that saturates the server, and makes stages up to it.",
               std::move(keys))
      .needs("type", {"constant", "poisson"});
}

void read_sweep(Node& load, LoadPlan& plan, Findings& findings) {
  constexpr Duration probe_length = 5s;
  if (Node& stages = load.at("stages"); !stages.children.empty()) {
    findings.unused(stages, "has no effect, as load.sweep makes the stages", "remove one of them");
    stages.children.clear();
  }
  const Node& sweep = load["sweep"];
  plan.sweep = {.spacing = from_name<SweepSpacing>(sweep["type"].text).value(),
                .timeout = sweep["timeout"].seconds(),
                .stages = static_cast<std::uint32_t>(sweep["num_stages"].integer()),
                .stage_duration = sweep["stage_duration"].seconds(),
                .saturation_percentile = sweep["saturation_percentile"].number()};
  plan.stages.push_back({.rate = sweep["num_requests"].number() / to_seconds(probe_length),
                         .num_requests = sweep["num_requests"].integer(),
                         .duration = probe_length});
}

}  // namespace inferometer::config
