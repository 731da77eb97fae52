#include "report/size_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <span>
#include <utility>

#include "base/file.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "json/view.hpp"
#include "model/prediction.hpp"
#include "report/answers.hpp"
#include "report/figures_json.hpp"
#include "report/prediction.hpp"

namespace inferometer::report {
namespace {

constexpr int size_format_version = 1;

std::string for_shell(const std::string& word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view{"/._-"}.find(c) != npos;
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

std::string sized_replicas(const Sizing& sizing, std::int64_t count) {
  return count_of(count, sizing.best().fleet.prefill_replicas > 0 ? "decode replica" : "replica");
}

bool is_within_error(const Sizing& sizing) {
  const sim::Uncertainty uncertainty = sizing.uncertainty();
  return sizing.replicas_if_slower != sizing.best().fleet.replicas ||
         std::ranges::any_of(sizing.sections.summary.thresholds, [&](const metrics::TargetResult& result) {
           return is_uncertain(uncertainty, result);
         });
}

bool is_in_doubt(const Sizing& sizing) { return sizing.is_overloaded() || is_within_error(sizing); }

std::string sizing_answer(const Sizing& sizing) {
  const std::string fleet = describe_fleet(sizing.best().fleet);
  if (!sizing.best().meets_targets) {
    const std::string shortfall = shortfall_of(sizing.info, sizing.sections).value_or("missed a target");
    const auto& pools = sizing.enough_pools;
    if (!pools) return fmt::format("No fleet is enough. Even with {}, it {}.", fleet, shortfall);
    return fmt::format(
        "The prefill pool of {} is too small: even with {}, it {}. With --prefill-replicas {}, {} would meet "
        "every target.",
        sizing.best().fleet.prefill_replicas, sized_replicas(sizing, sizing.best().fleet.replicas), shortfall,
        pools->prefill, sized_replicas(sizing, pools->decode));
  }
  if (sizing.is_overloaded())
    return fleet + ": the fewest predicted to meet every target, but overloaded, so this is uncertain.";
  return fmt::format(
      "{}: the fewest predicted to meet every target{}", fleet,
      is_in_doubt(sizing) ? ", but only within the profile's error, so this is uncertain." : ".");
}

std::optional<double> cost_of(const Sizing& sizing, Metric metric) {
  return metrics::value_of({.metric = metric}, sizing.sections.summary.figures, sizing.info.report);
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
  json.field("most_if_slower", sizing.most_if_slower);
  json.field("overloaded", sizing.is_overloaded());
  json.field("replicas_to_keep_up", sizing.replicas_to_keep_up);
  json.field("headroom", sizing.headroom);
  for (const Metric metric : {Metric::cost_per_million_output_tokens, Metric::cost_per_million_total_tokens})
    json.field(name_of(metric), cost_of(sizing, metric));
  write_objects(
      json, "targets", sizing.sections.summary.thresholds, [&](const metrics::TargetResult& result) {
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
  for (const metrics::TargetResult& result : sizing.sections.summary.thresholds) {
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
  if (sizing.best().meets_targets && sizing.is_overloaded()) {
    doubt("its queue keeps growing, so it meets the targets only because the trace ends" +
          (sizing.replicas_to_keep_up
               ? "; to keep up takes " + sized_replicas(sizing, *sizing.replicas_to_keep_up)
               : ""));
  }
  for (const metrics::Reason& reason : sizing.sections.summary.validity.reasons)
    doubt(fmt::format("[{}] {}", reason.code, reason.message));
  if (sizing.best().meets_targets && sizing.replicas_if_slower != sizing.best().fleet.replicas) {
    doubt(fmt::format(
        "steps may be {:.0f}% slower than the profile's, and then {}", 100 * (uncertainty.step - 1),
        sizing.replicas_if_slower
            ? "it takes " + sized_replicas(sizing, *sizing.replicas_if_slower)
            : fmt::format("even {} would not do{}", sized_replicas(sizing, sizing.most_if_slower),
                          sizing.best().fleet.prefill_replicas > 0 ? " with this prefill pool" : "")));
  }
  if (!uncertainty.outside.empty())
    doubt(fmt::format("outside what was measured: {}", fmt::join(uncertainty.outside, ", ")));
  if (const auto caveat = sim::caveat(profile_of(*sizing.info.prediction))) doubt(*caveat);
}

void add_sized_costs(Screen& screen, const Sizing& sizing) {
  if (sizing.is_overloaded()) screen.entry("Headroom", "none", Screen::Style::warning);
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
                    sized.meets_targets ? std::to_string(sized.fleet.replicas) : "none enough",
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
  screen.entry(
      "By hour",
      sum ? fmt::format("to meet the targets within each hour takes {}, where that fleet has {}",
                        count_of(*sum, sizing.best().fleet.prefill_replicas > 0 ? "decode replica-hour"
                                                                                : "replica-hour"),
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

void add_confirmation(Screen& screen, const Sizing& sizing) {
  const FleetPlan& fleet = sizing.best().fleet;
  const std::string pools = fleet.prefill_replicas > 0 ? fmt::format(" ({} prefill, {} decode)",
                                                                     fleet.prefill_replicas, fleet.replicas)
                                                       : "";
  const Duration length = from_seconds(std::ceil(sizing.sections.summary.figures.windows.all));
  screen.entry("Confirm", fmt::format("with {}{} behind a router, this takes {}:",
                                      count_of(fleet.replicas + fleet.prefill_replicas, "real replica"),
                                      pools, describe_duration(length)));
}

std::optional<double> stored_number(const json::View& json) { return parse_number<double>(json.dump()); }

}  // namespace

bool has_growing_queue(const RunSections& sections) {
  return std::ranges::any_of(sections.stages,
                             [](const Section& stage) { return stage.validity.has("overloaded"); });
}

sim::Uncertainty Sizing::uncertainty() const {
  return uncertainty_of(profile_of(*info.prediction), info, sections.summary);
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

std::optional<Sizing> read_sizing(const RunFolder& folder, const RunInfo& info, const RunSections& sections) {
  std::error_code ignored;
  if (!info.prediction || info.report.window || !std::filesystem::exists(folder.path(size_file), ignored))
    return std::nullopt;
  const std::string text = read_file(folder.path(size_file), std::size_t{1} << 26U);
  const json::View root = json::View::parse(text).value_or(json::View{});
  std::vector<std::string> targets;
  root["targets"].for_each([&](const json::View& target) { targets.emplace_back(target.text()); });
  if (root["format_version"].count() != size_format_version || targets != info.report.thresholds)
    return std::nullopt;

  const json::View best = root["best"];
  Sizing sizing{.fleets = {{info.prediction->fleet, best["replicas"].count().has_value()}},
                .info = info,
                .sections = sections,
                .replicas_if_slower = best["replicas_if_slower"].count(),
                .most_if_slower = best["most_if_slower"].count().value_or(info.prediction->fleet.replicas),
                .replicas_to_keep_up = best["replicas_to_keep_up"].count()};
  if (!sizing.is_overloaded()) sizing.headroom = stored_number(best["headroom"]);
  if (const auto prefill = root["enough_pools"]["prefill_replicas"].count())
    sizing.enough_pools = Pools{*prefill, root["enough_pools"]["replicas"].count().value_or(0)};
  bool is_first = true;
  root["profiles"].for_each([&](const json::View& other) {
    if (std::exchange(is_first, false)) return;
    SizedFleet sized{info.prediction->fleet, other["replicas"].count().has_value()};
    sized.fleet.profile = other["profile"].text();
    sized.fleet.replicas = other["replicas"].count().value_or(0);
    sized.fleet.hourly_price = stored_number(other["hourly_price"]);
    sizing.fleets.push_back(std::move(sized));
  });
  root["hours"].for_each([&](const json::View& hour) {
    sizing.hours.push_back(
        {static_cast<std::uint64_t>(hour["requests"].count().value_or(0)), hour["replicas"].count()});
  });
  return sizing;
}

Headline headline_of(const Sizing& sizing) {
  using Style = Screen::Style;
  const bool is_sure = !is_in_doubt(sizing) && sizing.uncertainty().outside.empty() &&
                       sizing.sections.summary.validity.reasons.empty();
  const Style if_met = is_sure ? Style::good : Style::warning;
  return {sizing_answer(sizing), sizing.best().meets_targets ? if_met : Style::bad};
}

std::string size_json(const Sizing& sizing) {
  return json_object([&](json::Writer& json) {
    json.field("format_version", size_format_version);
    json.field("predicted", true);
    write_list(json, "targets", sizing.info.report.thresholds);
    json.field("message", sizing_answer(sizing));
    write_object_if(sizing.best().meets_targets, json.key("best"), [&] { write_best(json, sizing); });
    write_object_if(sizing.enough_pools.has_value(), json.key("enough_pools"), [&] {
      json.field("prefill_replicas", sizing.enough_pools->prefill);
      json.field("replicas", sizing.enough_pools->decode);
    });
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

Screen size_screen(const Sizing& sizing, bool colour) {
  Screen screen{colour};
  screen.set_need(Screen::Need::vital);
  screen.blank_line();
  const Headline answer = headline_of(sizing);
  screen.entry("Answer", answer.text, answer.style);
  add_sized_targets(screen, sizing);
  screen.blank_line();
  screen.cut_entry("Workload", sizing.info.workload);
  if (sizing.best().meets_targets) add_sized_costs(screen, sizing);
  add_profile_table(screen, sizing);
  add_hour_tables(screen, sizing);
  return screen;
}

std::string size_text(const Sizing& sizing, bool colour, bool in_full) {
  Screen screen = size_screen(sizing, colour);
  screen.blank_line();
  screen.whole_entry("Reports", sizing.folder ? sizing.folder->folder().string() : "not saved");
  const std::optional<std::string> command = confirming_command(sizing);
  if (command) add_confirmation(screen, sizing);
  // The screen would break the command over lines, from which nobody could copy it.
  return (in_full ? screen.text() : screen.one_screen(screen_height - 1, "the rest is in size.json")) +
         (command ? printable(*command) + '\n' : "");
}

}  // namespace inferometer::report
