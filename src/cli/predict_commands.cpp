#include <algorithm>

#include "base/file.hpp"
#include "cli/config_options.hpp"
#include "cli/report_source.hpp"
#include "model/plan/fleet.hpp"
#include "study/size/size.hpp"

// The commands that work out what a fleet would do.
namespace inferometer::cli {

int predict_command(const Arguments& arguments) {
  const auto is_points = [](const std::string& word) {
    return word == "--points" || word.starts_with("--points=");
  };
  if (std::ranges::any_of(arguments, is_points) && !flags::asks_for_help(arguments))
    return predict_points_command(arguments);
  ConfigOptions options{"predict",
                        "Works out a run in virtual time, with a profile's batching model in place of each "
                        "replica. It sends nothing, and its reports are marked as predicted."};
  options.add_fleet_flags();
  options.add("--points", "FILE", "In place of a run, print this CSV of loads with their results predicted.",
              [](const std::string& /*file*/) { throw Error{"must be spelled in full"}; });
  report::Form form{};
  add_form_flags(options, form);
  if (!options.read(arguments)) return exit_ok;
  return console::benchmark(options.load_predicted(), form);
}

int size_command(const Arguments& arguments) {
  study::SizeSettings settings;
  ConfigOptions options{
      "size",
      "Predicts the fewest replicas that meet every target of `--slo` under a load, such as "
      "that of `--trace`. Without a length, a load lasts 10 minutes."};
  options.add("--profile", "NAME|FILE", "One replica's batching model; of several, the cheapest is chosen.",
              [&](const std::string& profile) {
                options.imply("--predict.profile", settings.profiles.emplace_back(profile));
              });
  options.add(
      "--hourly-price", "PRICE", "Of one replica; once, or once for each profile in their order.",
      [&](const std::string& text) { settings.prices.push_back(flags::parse_real_number(text, 0, 1e9)); });
  options.add("--max-replicas", "The most to try.", settings.max_replicas, 1, max_replicas);
  options.add_routing_flags();
  report::Form form{};
  add_form_flags(options, form);
  if (!options.read(arguments)) return exit_ok;
  options.default_duration("10m");  // In the usual 10 s, a queue has no time to grow.
  const Plan plan = options.load_predicted();
  const auto present = [form](const report::Sizing& sizing) {
    note_source_of_sizing(sizing);
    print(form == report::Form::json
              ? report::size_json(sizing) + '\n'
              : report::size_text(sizing, console::has_colour(), form == report::Form::full));
  };
  console::catch_stop_signals();
  return console::exit_code(study::size_fleet(plan, settings, present, console::stop_token()));
}

}  // namespace inferometer::cli
