#include "report/size_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "model/prediction.hpp"
#include "report/answers.hpp"
#include "report/figures_json.hpp"
#include "report/prediction.hpp"

namespace inferometer::report {
namespace {

constexpr int size_format_version = 1;

std::string for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view{"/._-"}.find(c) != npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return quoted + '\'';
}

// The saved config has the seed and the targets, and --url takes its fleet out.
std::optional<std::string> confirming_command(const Sizing& sizing) {
  if (!sizing.folder || !sizing.best().meets_targets) return std::nullopt;
  const RunFolder& folder = *sizing.folder;
  std::error_code ignored;
  const bool is_spare = std::filesystem::exists(folder.path(spare_config_file), ignored);
  return fmt::format("inferometer -c {} --url http://ROUTER:PORT --out {}",
                     for_shell(folder.path(is_spare ? spare_config_file : config_file)),
                     for_shell(folder.folder() / "confirmed"));
}

bool is_in_doubt(const Sizing& sizing) {
  const sim::Uncertainty uncertainty = sizing.uncertainty();
  return sizing.replicas_if_slower != sizing.best().fleet.replicas ||
         std::ranges::any_of(sizing.summary.thresholds, [&](const metrics::TargetResult& result) {
           return is_uncertain(uncertainty, result);
         });
}

std::string sizing_answer(const Sizing& sizing) {
  const std::string fleet = describe_fleet(sizing.best().fleet);
  if (!sizing.best().meets_targets) {
    return fmt::format("No fleet is enough. Even with {}, it {}.", fleet,
                       sizing.shortfall.value_or("missed a target"));
  }
  return fmt::format(
      "{}: the fewest predicted to meet every target{}", fleet,
      is_in_doubt(sizing) ? ", but only within the profile's error, so this is uncertain." : ".");
}

std::optional<double> cost_of(const Sizing& sizing, Metric metric) {
  return metrics::value_of({.metric = metric}, sizing.summary.figures, sizing.info.report);
}

std::optional<std::int64_t> replica_hours(const Sizing& sizing) {
  std::int64_t sum = 0;
  for (const SizedHour& hour : sizing.hours) {
    if (!hour.replicas) return std::nullopt;
    sum += *hour.replicas;
  }
  return sizing.hours.empty() ? std::nullopt : std::optional{sum};
}

void write_fleet(json::Writer& json, const SizedFleet& sized) {
  const auto if_met = [&](auto value) { return sized.meets_targets ? std::optional{value} : std::nullopt; };
  json.field("profile", sized.fleet.profile);
  json.field("replicas", if_met(sized.fleet.replicas));
  json.field("prefill_replicas", sized.fleet.prefill_replicas);
  json.field("router", name_of(sized.fleet.router));
  json.field("hourly_price", sized.fleet.hourly_price);
  json.field("hourly_cost", if_met(hourly_cost_of(sized.fleet)));
}

void write_best(json::Writer& json, const Sizing& sizing) {
  const sim::Uncertainty uncertainty = sizing.uncertainty();
  write_fleet(json, sizing.best());
  json.field("uncertain", is_in_doubt(sizing));
  json.field("slower_by", uncertainty.step - 1);
  json.field("replicas_if_slower", sizing.replicas_if_slower);
  write_list(json, "outside", uncertainty.outside);
  json.field("headroom", sizing.headroom);
  for (const Metric metric : {Metric::cost_per_million_output_tokens, Metric::cost_per_million_total_tokens})
    json.field(name_of(metric), cost_of(sizing, metric));
  write_objects(json, "targets", sizing.summary.thresholds, [&](const metrics::TargetResult& result) {
    const auto [low, high] = likely_range(uncertainty, result.target.figure, result.value.value_or(0));
    json.field("target", result.target.text);
    json.field("value", result.value);
    json.field("low", low);
    json.field("high", high);
    json.field("uncertain", is_uncertain(uncertainty, result));
  });
}

void add_sized_targets(Screen& screen, const Sizing& sizing) {
  const sim::Uncertainty uncertainty = sizing.uncertainty();
  std::string_view label = "Targets";
  for (const metrics::TargetResult& result : sizing.summary.thresholds) {
    const expr::Figure& figure = result.target.figure;
    const auto [low, high] = likely_range(uncertainty, figure, result.value.value_or(0));
    const bool is_sure = result.passed() && !is_uncertain(uncertainty, result);
    const char* const unsure = result.passed() ? "uncertain" : "missed";
    screen.entry(std::exchange(label, {}),
                 fmt::format("{} {}: {}{}", is_sure ? "met" : unsure, result.target.text, result_text(result),
                             low < high ? fmt::format(", likely {} to {}", figure_text(figure.metric, low),
                                                      figure_text(figure.metric, high))
                                        : ""),
                 is_sure ? Screen::Style::plain : Screen::Style::warning);
  }
  label = "Doubts";
  const auto doubt = [&](const std::string& text) {
    screen.entry(std::exchange(label, {}), text, Screen::Style::warning);
  };
  if (sizing.best().meets_targets && sizing.replicas_if_slower != sizing.best().fleet.replicas) {
    doubt(fmt::format(
        "steps may be {:.0f}% slower than the profile's, and then {}", 100 * (uncertainty.step - 1),
        sizing.replicas_if_slower ? "it takes " + count_of(*sizing.replicas_if_slower, "replica")
                                  : fmt::format("even {} would not do", sizing.most_if_slower)));
  }
  if (!uncertainty.outside.empty())
    doubt(fmt::format("outside what was measured: {}", fmt::join(uncertainty.outside, ", ")));
  if (const auto caveat = sim::caveat(profile_of(*sizing.info.prediction))) doubt(*caveat);
}

void add_sized_costs(Screen& screen, const Sizing& sizing) {
  if (const auto& headroom = sizing.headroom) {
    screen.entry("Headroom", *headroom == 0 ? "under 5% more requests a second"
                                            : fmt::format("{}{:.0f}% more requests a second",
                                                          *headroom < most_headroom ? "" : "at least ",
                                                          std::floor(100 * *headroom)));
  }
  if (const auto hourly = hourly_cost_of(sizing.best().fleet)) {
    screen.entry(
        "Cost", fmt::format("{} an hour; {} for a million output tokens, {} for a million in all",
                            rounded(hourly), rounded(cost_of(sizing, Metric::cost_per_million_output_tokens)),
                            rounded(cost_of(sizing, Metric::cost_per_million_total_tokens))));
  }
}

void add_profile_table(Screen& screen, const Sizing& sizing) {
  if (sizing.fleets.size() < 2) return;
  std::vector<Row> rows{{"Profile", "Replicas", "Cost an hour"}};
  for (const SizedFleet& sized : sizing.fleets) {
    rows.push_back({excerpt(sized.fleet.profile, 44),
                    fmt::format("{}{}", sized.meets_targets ? "" : "over ", sized.fleet.replicas),
                    rounded(sized.meets_targets ? hourly_cost_of(sized.fleet) : std::nullopt)});
  }
  screen.blank_line();
  screen.table(rows);
}

void add_hour_tables(Screen& screen, const Sizing& sizing) {
  constexpr std::size_t columns = 12;
  const std::vector<SizedHour>& hours = sizing.hours;
  if (hours.size() < 2) return;
  screen.blank_line();
  const auto sum = replica_hours(sizing);
  screen.entry("By hour",
               sum ? fmt::format("to meet the targets within each hour takes {}, where that fleet has {}",
                                 count_of(*sum, "replica-hour"),
                                 with_commas(sizing.best().fleet.replicas * hours.size()))
                   : "in an hour marked -, no fleet meets the targets");
  screen.set_need(Screen::Need::usual);
  for (std::size_t first = 0; first < hours.size(); first += columns) {
    std::vector<Row> rows{{"Hour"}, {"Replicas"}};
    for (std::size_t i = first; i < std::min(first + columns, hours.size()); ++i) {
      rows[0].push_back(fmt::format("{:2}", i));
      rows[1].push_back(hours[i].replicas ? std::to_string(*hours[i].replicas) : "-");
    }
    screen.table(rows);
  }
  screen.set_need(Screen::Need::vital);
}

}  // namespace

sim::Uncertainty Sizing::uncertainty() const {
  return uncertainty_of(profile_of(*info.prediction), info, summary);
}

std::optional<std::string> shortfall_of(const RunInfo& info, const RunSections& sections) {
  for (const metrics::TargetResult& result : sections.summary.thresholds) {
    if (!result.passed()) return fmt::format("missed {} ({})", result.target.text, result_text(result));
  }
  const bool limits_failures = metrics::failures_allowed_by(metrics::targets_of(info.report)).has_value();
  for (const Section& stage : sections.stages) {
    const std::uint64_t failures = stage.figures.counts[metrics::Count::failures];
    const auto allowed = metrics::usual_failures * static_cast<double>(stage.figures.attempts());
    if (!limits_failures && static_cast<double>(failures) > allowed)
      return fmt::format("had {} of its requests fail", share(failures, stage.figures.attempts()));
    // A rate is meant to go on, but a trace has been seen to its end.
    if (info.load.type != LoadType::trace_replay && stage.validity.has("overloaded"))
      return "had a queue that kept growing";
  }
  return std::nullopt;
}

std::string size_json(const Sizing& sizing) {
  return json_object([&](json::Writer& json) {
    json.field("format_version", size_format_version);
    json.field("predicted", true);
    write_list(json, "targets", sizing.info.report.thresholds);
    json.field("message", sizing_answer(sizing));
    write_object_if(sizing.best().meets_targets, json.key("best"), [&] { write_best(json, sizing); });
    write_objects(json, "profiles", sizing.fleets,
                  [&](const SizedFleet& sized) { write_fleet(json, sized); });
    write_objects(json, "hours", sizing.hours, [&](const SizedHour& hour) {
      json.field("hour", &hour - sizing.hours.data());
      json.field("requests", hour.requests);
      json.field("replicas", hour.replicas);
    });
    json.field("replica_hours", replica_hours(sizing));
    json.field("confirm", confirming_command(sizing));
  });
}

std::string size_text(const Sizing& sizing, bool colour, bool in_full) {
  using Style = Screen::Style;
  const bool is_met = sizing.best().meets_targets;
  Screen screen{colour};
  screen.set_need(Screen::Need::vital);
  screen.blank_line();
  const Style if_met = is_met && is_in_doubt(sizing) ? Style::warning : Style::good;
  screen.entry("Answer", sizing_answer(sizing), is_met ? if_met : Style::bad);
  add_sized_targets(screen, sizing);
  screen.blank_line();
  screen.cut_entry("Workload", sizing.info.workload);
  if (is_met) add_sized_costs(screen, sizing);
  add_profile_table(screen, sizing);
  add_hour_tables(screen, sizing);
  screen.blank_line();
  screen.whole_entry("Reports", sizing.folder ? sizing.folder->folder().string() : "not saved");
  const std::optional<std::string> command = confirming_command(sizing);
  if (command) {
    const Duration length = from_seconds(std::ceil(sizing.summary.figures.windows.all));
    screen.entry("Confirm", fmt::format("with {} behind a router, this takes {}:",
                                        count_of(sizing.best().fleet.replicas, "real replica"),
                                        describe_duration(length)));
  }
  // The screen would break the command over lines, from which nobody could copy it.
  return (in_full ? screen.text() : screen.one_screen(screen_height - 1, "the rest is in size.json")) +
         (command ? printable(*command) + '\n' : "");
}

}  // namespace inferometer::report
