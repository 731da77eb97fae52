#include "base/error.hpp"
#include "base/file.hpp"
#include "cli/commands.hpp"
#include "cli/config_options.hpp"
#include "input/bytes.hpp"
#include "model/plan/fleet.hpp"
#include "sim/model/profile.hpp"
#include "study/fit/calibrate.hpp"
#include "study/fit/fit.hpp"
#include "study/fit/points_file.hpp"

// The commands that make a profile, and the one that checks it against a table.
namespace inferometer::cli {
namespace {

constexpr auto calibration_config = R"(
api: {streaming: true}
data:
  type: random
  input_distribution: {type: fixed, mean: 1024}
  output_distribution: {type: fixed, mean: 128}
load:
  type: concurrent
  interval: 0.2
  warmup: {num_requests: 3}
  stages: [{concurrency_level: 256, duration: 4m}]
)";

void add_limit_flags(Options& options, sim::KnownLimits& known) {
  const auto add = [&](const std::string& name, const std::string& help, std::optional<std::int64_t>& limit,
                       std::int64_t max) {
    options.add(name, "N", help, [&limit, max](const std::string& value) {
      limit = flags::parse_whole_number(value, 1, max);
    });
  };
  add("--max-num-seqs", "The server's slots, if known.", known.slots, sim::max_slots);
  add("--max-num-batched-tokens", "Its tokens a step, if known.", known.token_budget, sim::max_context);
  add("--kv-cache-size", "Its KV cache in blocks of 16 tokens, if known.", known.kv_blocks,
      sim::max_kv_blocks);
  options.add_switch("--enable-prefix-caching", "It has a prefix cache. Default: as measured, or else yes.",
                     [&known](bool is_on) { known.keeps_prefixes = is_on; });
}

}  // namespace

int sim_fit_command(const Arguments& arguments) {
  study::FitSettings given;
  Arguments paths;
  Options options{
      "sim fit", "Fits a profile to measurements of one deployment, and prints its error on loads held out."};
  options
      .add("results", "PATH",
           "A streaming run, a study, a CSV of points or requests, or another tool's results.", paths)
      .is_required = true;
  options.add("--out", "FILE",
              "Where to write the profile. Default: profile.yaml in the folder, or NAME.profile.yaml beside "
              "the file.",
              given.out);
  options.add("--series", "NAME", "The deployment to fit, if there are several.",
              [&](const std::string& name) { given.series = name; });
  options.add("--hold-out", "N", "Stages or rows, from 0, to test on and not to fit.", given.held_out);
  add_limit_flags(options, given.known);
  if (!options.parse(arguments)) return exit_ok;
  print(study::fit_files(paths, given, console::has_colour()));
  return exit_ok;
}

int calibrate_command(const Arguments& arguments) {
  sim::KnownLimits known;
  ConfigOptions options{
      "calibrate",
      "Sends one replica ten loads, fits a profile to eight and checks it on two. Here `--duration` is for "
      "them "
      "all (4m), `--concurrency` the highest (256), and `--input-len` and `--output-len` the usual lengths "
      "(1024 and 128). The profile goes in the run's folder, or to an `--out` that ends in .yaml.",
      calibration_config};
  add_limit_flags(options, known);
  if (!options.read(arguments)) return exit_ok;
  console::Console console{report::Form::screen};
  const study::Calibrated result =
      study::calibrate(options.load().plan, known, console, console::stop_token(), console::has_colour());
  print(result.account);
  return console::exit_code(result.outcome);
}

int predict_points_command(const Arguments& arguments) {
  for (const std::string& word : arguments) {
    if (!word.starts_with('-') || word.starts_with("--profile") || word.starts_with("--points") ||
        word.starts_with("--replicas"))
      continue;
    throw UsageError{
        "--points takes only --profile and --replicas, and not " + word.substr(0, word.find('=')),
        "the table's columns give the load, and the result goes to standard output"};
  }
  std::string name;
  std::string file;
  Options options{"predict --points", "Prints a CSV of loads with their results predicted."};
  options.add("--profile", "NAME|FILE", "One replica's batching model.", name).is_required = true;
  options.add("--points", "FILE", "A CSV with load, level, input_tokens and output_tokens.", file)
      .is_required = true;
  std::optional<std::int64_t> replicas;
  options.add("--replicas", "N", "That share each load.", [&](const std::string& value) {
    replicas = flags::parse_whole_number(value, 1, max_replicas);
  });
  if (!options.parse(arguments)) return exit_ok;
  const sim::Profile profile = sim::load_profile(name);
  sim::announce(profile);
  print(study::predict_points(profile, input::open_text(input::open_bytes(file), file), replicas));
  return exit_ok;
}

}  // namespace inferometer::cli
