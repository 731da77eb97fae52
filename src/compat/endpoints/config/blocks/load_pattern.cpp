#include <fmt/core.h>

#include "compat/endpoints/config/blocks/blocks.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr std::int64_t most_in_flight = 1'000'000;

void check_fits_test(const Node& type, std::string_view kind, Findings& findings) {
  const bool is_burst = type.text == "max_throughput";
  if (type.text == "burst" || type.text == "step") {
    findings.refuse(type,
                    fmt::format("is {}, which mlcommons/endpoints names but does not define", type.text),
                    "inferometer run has stages, and bursty arrivals");
  } else if (kind == "offline" && !is_burst) {
    findings.refuse(type, "must be max_throughput in an offline run", "make the run online");
  } else if (kind == "online" && is_burst) {
    findings.refuse(type, "must be poisson, concurrency or agentic_inference in an online run",
                    "give it with --load-pattern");
  }
}

}  // namespace

Setting load_pattern_block() {
  std::vector<Setting> keys{
      choice("type", "When requests are sent.",
             {"max_throughput", "poisson", "concurrency", "agentic_inference", "burst", "step"})
          .defaults_to("max_throughput")
          .alias("--load-pattern"),
      number("target_qps", "The rate of `poisson`. Under any pattern it sets the count, with the duration.")
          .above(0)
          .at_most(1e9)
          .alias("--target-qps"),
      integer("target_concurrency", "Requests in flight, or conversations open.")
          .at_least(1)
          .at_most(most_in_flight)
          .used_with("type", {"concurrency", "agentic_inference"})
          .alias("--concurrency"),
      boolean("use_legacy_loadgen_qps_metrics", "Works out the QPS of `poisson` as MLPerf LoadGen does.")
          .defaults_to("true"),
  };
  return block("load_pattern", "The shape of the load.", std::move(keys)).always();
}

void read_load_pattern(const Node& root, Plan& plan, Findings& findings) {
  const Node& pattern = root["settings.load_pattern"];
  const Node& type = pattern["type"];
  check_fits_test(type, load_kind(root), findings);
  const auto require = [&](std::string_view key, std::string_view flag) -> const Node& {
    if (!pattern[key].is_set())
      findings.refuse(pattern[key], "is needed for " + type.text, fmt::format("give it with {}", flag));
    return pattern[key];
  };
  LoadPlan& load = plan.load;
  StagePlan& stage = load.stages.emplace_back();
  load.give_up_after = 30s;
  load.type = LoadType::concurrent;
  if (type.text == "poisson") {
    load.type = LoadType::poisson;
    load.arrival = Arrival::exponential;
    load.python_arrivals = true;
    stage.rate = require("target_qps", "--target-qps").optional_number();
  } else if (type.text == "concurrency") {
    stage.concurrency = require("target_concurrency", "--concurrency").optional_integer();
  } else if (type.text == "agentic_inference") {
    load.type = LoadType::trace_session_replay;
    stage.sessions.emplace().concurrent =
        require("target_concurrency", "--concurrency").optional_integer().value_or(1);
  } else {
    load.all_at_once = true;
    stage.concurrency = most_in_flight;
  }
}

}  // namespace inferometer::compat::endpoints
