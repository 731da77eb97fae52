#include <fmt/core.h>

#include <csignal>
#include <limits>

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/config_options.hpp"
#include "expr/target.hpp"
#include "report/analysis/analyze.hpp"
#include "run/accuracy_phases.hpp"
#include "run/preview.hpp"
#include "study/grid/design.hpp"
#include "study/search.hpp"
#include "study/selftest/account.hpp"

// The commands that send a load, or show what one would send.
namespace inferometer::cli {
namespace {

constexpr auto demo_config = R"(
server: {type: sim, sim: {profile: llama-3.2-1b-h100}}
api: {streaming: true}
load:
  type: trace_replay
  trace: {file: "builtin:azure-conv", speed: 12}
)";

}  // namespace

int run_command(const Arguments& arguments) {
  Arguments analyzed;
  std::optional<std::string> unified;
  std::optional<Shard> shard;
  report::Form form{};
  ConfigOptions options{"run", "Benchmarks an LLM inference server."};
  add_form_flags(options, form);
  options.add("-a,--analyze", "DIR", "Run nothing; draw PNG charts of each folder's stage reports.", analyzed)
      .may_be_bare = true;
  options.add("-u,--unified_analysis_dir", "DIR", "With --analyze, also draw all folders together there.",
              [&](const std::string& folder) { unified = folder; });
  options.add_shard(shard);
  if (!options.read(arguments)) return exit_ok;
  if (!analyzed.empty()) {
    if (form != report::Form::screen)
      throw UsageError{"--analyze only draws charts, so it takes no --json or --full"};
    report::analyze(analyzed, unified);
    return exit_ok;
  }
  const run::SharedConfig config = options.load();
  if (unified) log::warning({.problem = "--unified_analysis_dir does nothing without --analyze DIR"});
  if (!shard) return console::benchmark(config.plan, form);
  console::Console console{form};
  return console::exit_code(run::execute_shard(config, *shard, console, console::stop_token()));
}

int demo_command(const Arguments& arguments) {
  ConfigOptions options{"demo",
                        "Replays 1,000 requests of Microsoft's Azure LLM inference trace (CC BY 4.0) against "
                        "the built-in simulator.",
                        demo_config};
  report::Form form{};
  add_form_flags(options, form);
  if (!options.read(arguments)) return exit_ok;
  const Plan plan = options.load().plan;
  log::info(
      "The demo's trace is from Microsoft's Azure LLM inference dataset (CC BY 4.0; Patel et al., ISCA "
      "2024)");
  return console::benchmark(plan, form);
}

int validate_command(const Arguments& arguments) {
  bool show = false;
  ConfigOptions options{"validate", "Checks a config, without network or data files."};
  options.add_switch("--print", "Print the config as a run would save it.", show);
  if (!options.read(arguments)) return exit_ok;
  if (const auto written = config::read_study(options.sources())) {
    if (show) throw UsageError{"--print shows one run's config, and this is a study", "use study --dry-run"};
    const std::size_t points = study::design_study(options.sources(), *written).recipes.size();
    print(fmt::format("The config is valid: a study of {}.\n", count_of(points, "point")));
    return exit_ok;
  }
  const Plan plan = options.load().plan;
  std::string parts;
  if (run::measures_performance(plan)) {
    parts = fmt::format("{} of {} load, {} data, ", count_of(plan.load.stages.size(), "stage"),
                        name_of(plan.load.type), name_of(plan.data.type));
  }
  if (plan.accuracy) parts += count_of(run::accuracy_phase_count(plan), "accuracy dataset") + ", ";
  print(show ? plan.saved_config(plan)
             : fmt::format("The config is valid: {}{} API.\n", parts, name_of(plan.api.type)));
  return exit_ok;
}

int plan_command(const Arguments& arguments) {
  std::optional<std::uint64_t> limit;
  std::optional<Shard> shard;
  ConfigOptions options{"plan",
                        "Prints a JSON line for each request that a run would send, and sends nothing."};
  options.add("--limit", "N", "Print only the first N requests.", [&](const std::string& value) {
    limit = flags::parse_whole_number(value, 0, std::numeric_limits<std::int64_t>::max());
  });
  options.add_shard(shard);
  if (!options.read(arguments)) return exit_ok;
  run::SharedConfig config = options.load();
  log::hide(config.plan.secrets);
  config.plan.load.shard = shard;
  if (shard) run::require_divisible(config.plan);
  if (shard && !config.has_seed)
    log::warning({.problem = "the seed is from the clock, so other shards' plans will not fit this one",
                  .hint = "give --seed"});
  run::preview(config.plan, limit, [is_first = true](std::string_view line) mutable {
    if (std::exchange(is_first, false))
      static_cast<void>(std::signal(SIGPIPE, SIG_DFL));  // Piping into `head` is no error.
    print(line);
  });
  return exit_ok;
}

int search_command(const Arguments& arguments) {
  study::SearchSettings search;
  ConfigOptions options{"search",
                        "Finds the highest rate, concurrency or speed of a trace that meets every target of "
                        "`--slo`. It starts from `--rate`, "
                        "`--concurrency`, `--trace` or a file's first stage, and each load that it tries "
                        "runs as long as that does."};
  options.add("--min", "N", "The lowest load to try. Default: concurrency 1, or the first rate / 16.",
              [&](const std::string& text) { search.min = flags::parse_real_number(text, 1e-6, 1e9); });
  options.add("--max", "N", "The highest load to try. Default: 1,024 times the first.",
              [&](const std::string& text) { search.max = flags::parse_real_number(text, 1e-6, 1e9); });
  options.add("--resolution", "SHARE", "How close to come. Default: 5% for a rate, exact for concurrency.",
              [&](const std::string& text) { search.resolution = expr::parse_share(text); });
  options.add("--shard", "K/N", "Refused: a search needs all replies in one process.",
              [](const std::string& /*value*/) {
                throw Error{"a search steers by the replies, of which a shard sees only its own",
                            "search in one process, or run shards at each load in load.stages"};
              });
  options.add_fleet_flags();
  report::Form form{};
  add_form_flags(options, form);
  if (!options.read(arguments)) return exit_ok;
  console::Console console{form};
  return console::exit_code(study::search(options.load().plan, search, console, console::stop_token()));
}

int selftest_command(const Arguments& arguments) {
  std::int64_t seconds = 1;
  Options options{"selftest",
                  "Measures what load this machine can generate, and with what timing error, against the "
                  "built-in simulator. It needs no network and writes no file."};
  options.add("--duration", "Seconds for each load.", seconds, 1, 60);
  if (!options.parse(arguments)) return exit_ok;
  console::catch_stop_signals();
  const auto account = study::selftest::test_machine(std::chrono::seconds{seconds}, console::has_colour(),
                                                     console::stop_token());
  if (account) print('\n' + *account);
  return console::exit_code(run::Outcome::passed);
}

}  // namespace inferometer::cli
