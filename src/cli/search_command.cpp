#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/accuracy_phases.hpp"
#include "cli/benchmark.hpp"
#include "cli/commands.hpp"
#include "cli/config_arguments.hpp"
#include "config/targets.hpp"
#include "metrics/search.hpp"
#include "net/platform.hpp"

namespace inferometer::cli {
namespace {

struct SearchFlags {
  std::vector<std::string> targets;
  std::optional<double> min, max, resolution;
};

double parse_positive_number(const std::string& text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc{} && rest == end && number >= 1e-6 && number <= 1e9) return number;
  throw Error{fmt::format(R"("{}" is not a number from 0.000001 to 1e9)", text)};
}

void check_load(const LoadPlan& load) {
  if (load.type == LoadType::trace_replay || load.sweep) {
    throw Error{fmt::format("search chooses the load itself, so it cannot run {}",
                            load.sweep ? "load.sweep" : "a trace's times"),
                "give the first point with --rate N or --concurrency N"};
  }
  if (load.type == LoadType::trace_session_replay) {
    throw Error{"search varies a rate or a concurrency of requests, so it cannot run stages of sessions",
                "for conversations, give the first point with --concurrency N"};
  }
  if (const auto& duration = load.stages.front().duration; duration && 2 * load.ramp_up > *duration) {
    throw Error{
        "load.ramp_up takes over half of each point, so the search would measure less than the concurrency "
        "it names",
        "make the first stage at least twice as long as the ramp"};
  }
  if (load.stages.size() > 1) log::info("The search starts from the first stage, and leaves out the others");
}

void check_targets(const Plan& plan) {
  const std::vector<expr::Target> targets = metrics::targets_of(plan.report);
  if (targets.empty()) throw UsageError{"search needs a target", "such as --slo 'ttft.p95 < 200ms'"};
  for (const expr::Target& target : targets) {
    if (const auto needed = config::setting_needed_for(target.figure, plan))
      throw Error{fmt::format(R"("{}" would have no data at any load)", target.text), "set " + *needed};
  }
  if (plan.load.type == LoadType::concurrent && std::ranges::none_of(targets, metrics::limits_load)) {
    throw UsageError{"more concurrency makes each of these targets easier, so there is no highest",
                     "add one on latency, errors or goodput"};
  }
}

SearchPlan plan_search(const Plan& plan, const SearchFlags& flags) {
  const bool closed = plan.load.type == LoadType::concurrent;
  const double first = metrics::load_of(plan.load.stages.front());
  SearchPlan search{.min = flags.min.value_or(closed ? 1 : first / 16),
                    .max = flags.max.value_or(first * 1024),
                    .resolution = flags.resolution.value_or(closed ? 0 : 0.05),
                    .stretch = metrics::confirmation_stretch};
  if (first < search.min || first > search.max) {
    throw UsageError{fmt::format("the first stage's load of {:g} is not between --min and --max", first),
                     "start the search between them, with --rate or --concurrency"};
  }
  if (!closed) return search;
  const std::int64_t sockets = net::allow_many_descriptors() / (plan.server.type == ServerType::sim ? 2 : 1);
  search.min = std::ceil(search.min);
  search.max = std::floor(std::min(search.max, std::max(first, static_cast<double>(sockets))));
  return search;
}

}  // namespace

int search_command(const Arguments& arguments) {
  SearchFlags flags;
  CommandExtras extras{
      .description =
          "Finds the highest rate or concurrency that meets every target, from the first stage on.",
      .flags = {{"--slo", "EXPR...", "Targets, such as 'ttft.p95 < 200ms' 'error_rate < 1%'.",
                 [&](const std::string& text) { flags.targets.push_back(expr::parse_target(text).text); }},
                {"--min", "N", "The lowest load to try. Default: concurrency 1, or the first rate / 16.",
                 [&](const std::string& text) { flags.min = parse_positive_number(text); }},
                {"--max", "N", "The highest load to try. Default: 1,024 times the first.",
                 [&](const std::string& text) { flags.max = parse_positive_number(text); }},
                {"--resolution", "SHARE", "How close to come. Default: 5% for a rate, exact for concurrency.",
                 [&](const std::string& text) { flags.resolution = expr::parse_share(text); }}}};
  extras.flags.push_back({"--shard", "K/N", "Refused: a search needs all replies in one process.",
                          [](const std::string& /*value*/) {
                            throw Error{"a search steers by the replies, of which a shard sees only its own",
                                        "search in one process, or run shards at each load in load.stages"};
                          }});
  std::optional<RunConfig> config = load_run_config("search", arguments, extras);
  if (!config) return exit_ok;

  Plan& plan = config->plan;
  // A search's saved config already has its targets.
  std::erase_if(plan.report.thresholds,
                [&](const std::string& text) { return std::ranges::count(flags.targets, text) > 0; });
  plan.report.thresholds.insert(plan.report.thresholds.begin(), flags.targets.begin(), flags.targets.end());
  if (!measures_performance(plan))
    throw UsageError{"a search needs a stage to start from", "give --rate N or --concurrency N"};
  check_load(plan.load);
  check_targets(plan);
  plan.load.stages.resize(1);
  plan.load.on_overload = OnOverload::stop_stage;
  plan.load.search = plan_search(plan, flags);
  return run_benchmark(*config);
}

}  // namespace inferometer::cli
