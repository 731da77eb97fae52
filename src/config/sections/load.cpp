#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "config/sections/sections.hpp"
#include "config/targets.hpp"

namespace inferometer::config {
namespace {

Setting warmup_block() {
  std::vector<Setting> keys{
      integer("num_requests", "How many to send.").within(1, 1e12),
      seconds("duration", "How long to send them for, in place of `num_requests`.").above(0),
      boolean("salt", "Starts each prompt with unique text, so that the server's prefix cache stays cold.")
          .defaults_to("true"),
      boolean("drain", "Waits for their replies before measuring.").defaults_to("true"),
      seconds("drain_timeout", "The limit on that wait.").defaults_to("240").used_with("drain", {"true"}),
      integer("seed", "Fixes their times and salts. Unset: follows from `base_seed`."),
      boolean("at_once", "Sends an open loop's all at its start, and not at its rate."),
      integer("max_tokens", "Shortens their replies to this.").at_least(1),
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
                    .seed = rng_for(seed ? static_cast<Seed>(*seed) : run_seed, "warm-up", 0).next(),
                    .at_once = warmup["at_once"].is_true(),
                    .max_tokens = warmup["max_tokens"].optional_integer()};
}

Setting until_precise_block() {
  return block("until_precise", "Ends each stage once a metric's 95% confidence interval is narrow enough.",
               {
                   text("figure", "The metric and its statistic, such as `ttft.p95`.").required(),
                   number("within", "How far its bounds may be from it, as a share of it.")
                       .above(0)
                       .at_most(0.5)
                       .defaults_to("0.05"),
               })
      .closed();
}

std::optional<PrecisionPlan> read_until_precise(const Node& block, const Plan& plan, Findings& findings) {
  if (!block.is_set()) return std::nullopt;
  const Node& name = block["figure"];
  try {
    const expr::Figure figure = expr::parse_figure(name.text);
    if (!has_one_a_request(figure.metric) ||
        (!figure.is_mean && (figure.percentile == 0 || figure.percentile == 100))) {
      findings.refuse(name, "must be a mean or a percentile of " + list_metrics(has_one_a_request));
    } else if (const auto needed = setting_needed_for(figure, plan)) {
      findings.refuse(name, "would have no data", "set " + *needed);
    }
    return PrecisionPlan{expr::figure_name(figure), block["within"].number()};
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    findings.refuse(name, "cannot be read: " + cause.problem, cause.hint);
    return std::nullopt;
  }
}

Setting sweep_block() {
  std::vector<Setting> keys{
      choice("type", "How the rates are spaced.", words_of<SweepSpacing>()).required(),
      integer("num_requests",
              "Requests in the first burst, which finds the server's limit. They are sent over 5 s.")
          .within(1, 1e8)
          .defaults_to("2000"),
      seconds("timeout", "The time limit on that burst.").above(0).defaults_to("60"),
      integer("num_stages", "Stages to make.").within(1, 1000).defaults_to("5"),
      seconds("stage_duration", "The length of each.").above(0).defaults_to("180"),
      number("saturation_percentile", "The percentile of that burst's rates that counts as saturation.")
          .within(0, 100)
          .defaults_to("95"),
  };
  return block("sweep", "Finds the rate that saturates the server, and makes stages up to it.",
               std::move(keys))
      .needs("type", {"constant", "poisson"});
}

}  // namespace

Setting load_section() {
  std::vector<Setting> keys{
      choice("type",
             "An open loop at a rate, a closed loop (`concurrent`), the times of a trace, or whole sessions.",
             words_of<LoadType>())
          .defaults_to("constant"),
      seconds("interval", "The pause between stages.").defaults_to("1"),
      stages_setting(),
      choice("arrival",
             "The gaps between requests. `scaled` is random gaps that fill the stage exactly. "
             "Unset: `scaled` for `constant`, `exponential` for `poisson`, `even` between sessions.",
             words_of<Arrival>())
          .needs("type", {"constant", "poisson", "trace_session_replay"}),
      number("burstiness",
             "The shape of the gaps: below 1 is burstier than Poisson, above 1 is steadier. "
             "Unset: 1.")
          .within(0.001, 1e6)
          .needs("arrival", {"gamma", "scaled"}),
      seconds("ramp_up", "Spreads each stage's first requests, or sessions, over this time.")
          .defaults_to("0")
          .needs("type", {"concurrent", "trace_session_replay"}),
      warmup_block(),
      choice("cache",
             "`fresh` keeps earlier runs, stages and passes out of the server's prefix cache. "
             "`keep` sends the prompts as they are.",
             words_of<CacheMode>())
          .defaults_to("fresh")
          .alias("--cache"),
      sweep_block(),
      until_precise_block(),
      choice("on_overload", "What to do once an open loop's queue keeps growing.", words_of<OnOverload>())
          .defaults_to("continue")
          .needs("type", {"constant", "poisson", "trace_replay"}),
      integer("num_workers", "I/O threads; 0 means 1. Unset: chosen from the CPUs available.")
          .within(0, 1024),
      integer("worker_max_concurrency",
              "Caps requests in flight at this times `num_workers` (or 1), except in a closed "
              "loop. Unset: no limit.")
          .within(0, 1e12),
      integer("worker_max_tcp_connections", "The same limit, for every type of load. Unset or 0: no limit.")
          .within(0, 1e12),
      integer("open_connections",
              "Connections to open before each stage, so that its first requests wait for no handshake. "
              "Unset: over TLS, as many as the load needs, with spare ones kept open.")
          .within(0, 1e6),
      timed_trace_block().used_with("type", {"trace_replay"}),
      list_of(text("circuit_breakers", "The names of the breakers to obey.")).defaults_to("[]"),
      seconds("stage_teardown_grace_seconds",
              "How long replies may take once a stage is stopped early, or a closed loop's `duration` is "
              "over. Unset: a stopped stage cancels them at once, and a closed loop waits for all."),
      list_of(block("lora_traffic_split", "Shares the requests among LoRA adapters.",
                    {
                        text("name", "The adapter.").required(),
                        number("split", "Its share. They add up to 1.").within(0, 1).required(),
                    })),
      boolean("lora_in_turn", "The adapters take turns, whatever their splits."),
      boolean("single_pass",
              "Ends the stage early if a dataset or trace runs out of rows. For a run of one stage."),
      choice("generator",
             "Whose random numbers give uniform lengths and gaps. `numpy` gives those of `vllm bench serve` "
             "for the seed, and `numpy_legacy` the lengths of SGLang's benchmark. Unset: `own`.",
             words_of<Generator>()),
      integer("base_seed", "Fixes the requests and their times. Unset: taken from the clock.")
          .alias("--seed"),
  };
  std::ranges::move(fault_keys(), std::back_inserter(keys));
  return block("load", "When requests are sent.", std::move(keys)).always();
}

namespace {

std::optional<std::int64_t> read_cap(Node& load, const LoadPlan& plan, Findings& findings) {
  Node& slots = load.at("worker_max_concurrency");
  if (plan.type == LoadType::concurrent) {
    // inference-perf puts these two in the configs that it saves and logs.
    if (!slots.origin.is_flag && (slots.text == "0" || slots.text == "100")) slots.clear();
    // Its examples have others, so this is no error.
    if (slots.is_set())
      findings.warn(slots,
                    "has no effect in a closed loop, where concurrency_level sets the requests in flight");
    slots.clear();
  } else if (slots.text == "0") {
    findings.refuse(slots, "is 0, so nothing could be sent", "remove it to have no limit");
  }
  std::optional<std::int64_t> cap = slots.optional_integer();
  if (const auto connections = load["worker_max_tcp_connections"].optional_integer(); connections > 0) {
    cap = std::min(cap.value_or(*connections), *connections);
  }
  return cap ? std::optional{*cap * plan.threads.value_or(1)} : std::nullopt;
}

std::vector<AdapterShare> read_adapters(const Node& splits, Findings& findings) {
  std::vector<AdapterShare> adapters;
  double total = 0;
  for (const Node& split : splits.children) {
    const std::string& name = split["name"].text;
    if (name.empty() || std::ranges::count(adapters, name, &AdapterShare::name) > 0) {
      findings.refuse(split["name"], "is empty or repeated", "name each adapter once");
    }
    total += adapters.emplace_back(AdapterShare{name, split["split"].number()}).share;
  }
  // Three times 0.33 is meant as 1.
  if (!adapters.empty() && std::abs(total - 1) > 0.011) {
    findings.refuse(splits, fmt::format("has splits that add up to {:g}", total), "make them add up to 1");
  }
  return adapters;
}

}  // namespace

void read_load(Node& load, WallTime now, Plan& plan, Findings& findings) {
  const auto clock_seed = std::chrono::floor<std::chrono::milliseconds>(now).time_since_epoch().count();
  plan.seed = static_cast<Seed>(load["base_seed"].optional_integer().value_or(clock_seed));

  LoadPlan& result = plan.load;
  result.type = from_name<LoadType>(load["type"].text).value();
  result.arrival = from_name<Arrival>(load["arrival"].text)
                       .value_or(result.type == LoadType::poisson ? Arrival::exponential : Arrival::scaled);
  if (result.type == LoadType::trace_session_replay && result.arrival == Arrival::scaled) {
    if (load["arrival"].is_set())
      findings.refuse(load["arrival"], "cannot be scaled for sessions", "use exponential");
    result.arrival = Arrival::even;
  }
  result.burstiness = load["burstiness"].optional_number().value_or(1);
  result.interval = load["interval"].seconds();
  result.ramp_up = load["ramp_up"].seconds();
  result.trace = read_trace(load["trace"], findings);
  if (result.type == LoadType::trace_replay && !result.trace) {
    findings.refuse(load["trace"], "is needed when load.type is trace_replay",
                    "set load.trace.file, or give --trace FILE");
  }
  if (const auto workers = load["num_workers"].optional_integer())
    result.threads = std::max(1, static_cast<int>(*workers));
  result.max_in_flight = read_cap(load, result, findings);
  result.open_connections = load["open_connections"].optional_integer();
  result.warmup = read_warmup(load["warmup"], plan.seed, findings);
  result.cache.mode = from_name<CacheMode>(load["cache"].text).value();
  result.adapters = read_adapters(load["lora_traffic_split"], findings);
  result.adapters_in_turn = load["lora_in_turn"].is_true();
  result.generator = from_name<Generator>(load["generator"].text).value_or(Generator::own);
  result.single_pass = load["single_pass"].is_true();
  if (result.single_pass &&
      (load["stages"].children.size() != 1 || !load["stages"].children[0]["num_requests"].is_set()))
    findings.refuse(load["single_pass"], "needs one stage, with num_requests");
  read_faults(load, result);
  result.until_precise = read_until_precise(load["until_precise"], plan, findings);
  result.on_overload = from_name<OnOverload>(load["on_overload"].text).value();
  result.teardown_grace = load["stage_teardown_grace_seconds"].optional_seconds();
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
