#include "report/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"
#include "model/prediction.hpp"
#include "report/answers.hpp"
#include "report/figures_json.hpp"

namespace inferometer::report {
namespace {

constexpr auto ranged_figures = std::to_array<expr::Figure>({{Metric::ttft, true},
                                                             {Metric::ttft, false, 99},
                                                             {Metric::tpot, true},
                                                             {Metric::tpot, false, 99},
                                                             {Metric::request_latency, true},
                                                             {Metric::request_latency, false, 99},
                                                             {Metric::output_tokens_per_sec}});

std::vector<std::string> uncertain_targets(const sim::Uncertainty& uncertainty, const Section& section) {
  std::vector<std::string> texts;
  for (const metrics::TargetResult& result : section.thresholds) {
    if (is_uncertain(uncertainty, result)) texts.push_back(result.target.text);
  }
  return texts;
}

}  // namespace

sim::Profile profile_of(const Prediction& prediction) {
  return sim::parse_profile(prediction.profile_text, prediction.fleet.profile);
}

std::string describe_fleet(const FleetPlan& fleet) {
  std::string text = count_of(fleet.replicas, "replica");
  if (fleet.prefill_replicas > 0)
    text =
        fmt::format("{} prefill and {}", fleet.prefill_replicas, count_of(fleet.replicas, "decode replica"));
  text += " of " + fleet.profile;
  std::string router{name_of(fleet.router)};
  std::ranges::replace(router, '_', ' ');
  return std::max(fleet.replicas, fleet.prefill_replicas) > 1 ? text + ", " + router : text;
}

sim::Uncertainty uncertainty_of(const sim::Profile& profile, const RunInfo& info, const Section& section) {
  const auto mean = [&](Metric metric) {
    const auto& stats = section.figures.stats[metric];
    return stats ? stats->mean : 0;
  };
  const auto replicas = static_cast<double>(info.prediction->fleet.replicas);
  return sim::uncertainty_at(profile, {.prompt_tokens = mean(Metric::prompt_tokens),
                                       .output_tokens = mean(Metric::output_tokens),
                                       .in_flight = section.figures.mean_in_flight().value_or(0) / replicas,
                                       .ttft = mean(Metric::ttft),
                                       .tpot = mean(Metric::tpot),
                                       .is_open_loop = info.load.type != LoadType::concurrent});
}

sim::Interval likely_range(const sim::Uncertainty& uncertainty, const expr::Figure& figure, double value) {
  const bool is_tail =
      is_distribution(figure.metric) && !figure.is_mean && tail_of(figure.metric, figure.percentile) >= 90;
  sim::Interval range = sim::interval(value, uncertainty.of(figure.metric, is_tail));
  if (is_share(figure.metric)) range.high = std::min(range.high, 1.0);
  return range;
}

bool is_uncertain(const sim::Uncertainty& uncertainty, const metrics::TargetResult& result) {
  if (!result.passed()) return false;
  const auto [low, high] = likely_range(uncertainty, result.target.figure, *result.value);
  return !result.target.is_met_by(low) || !result.target.is_met_by(high);
}

void add_prediction(Screen& screen, const RunInfo& info, const Section& section) {
  if (!info.prediction) return;
  const sim::Profile profile = profile_of(*info.prediction);
  const sim::Uncertainty uncertainty = uncertainty_of(profile, info, section);
  std::vector<std::string> ranges;
  for (const expr::Figure& figure : std::span{ranged_figures}.first(3)) {
    const std::optional<double> value = metrics::value_of(figure, section.figures, info.report);
    if (!value) continue;
    const auto [low, high] = likely_range(uncertainty, figure, *value);
    ranges.push_back(fmt::format("{} {} to {}", expr::figure_name(figure), figure_text(figure.metric, low),
                                 figure_text(figure.metric, high)));
  }
  screen.entry("Predicted", ranges.empty()
                                ? "by a model, and not measured"
                                : fmt::format("9 real runs in 10 would have {}", fmt::join(ranges, ", ")));
  const auto warn = [&](const std::string& text) { screen.entry("", text, Screen::Style::warning); };
  if (const auto texts = uncertain_targets(uncertainty, section); !texts.empty())
    warn(fmt::format("uncertain, as met only within that error: {}", fmt::join(texts, ", ")));
  if (!uncertainty.outside.empty() && section.figures.counts[metrics::Count::successes] > 0)
    warn(fmt::format("outside what was measured: {}", fmt::join(uncertainty.outside, ", ")));
  if (const auto caveat = sim::caveat(profile)) warn(*caveat);
}

void write_prediction(json::Writer& json, const RunInfo& info, const Section& section) {
  if (!info.prediction) return;
  const FleetPlan& fleet = info.prediction->fleet;
  const sim::Profile profile = profile_of(*info.prediction);
  const sim::Uncertainty uncertainty = uncertainty_of(profile, info, section);
  json.field("predicted", true);
  json.key("prediction").object([&] {
    json.field("profile", fleet.profile);
    json.field("source", profile.source);
    json.field("caveat", sim::caveat(profile));
    json.field("replicas", fleet.replicas);
    json.field("prefill_replicas", fleet.prefill_replicas);
    json.field("router", name_of(fleet.router));
    if (section.part) return;  // The load on a replica is that of all parts.
    json.key("intervals").object([&] {
      for (const expr::Figure& figure : ranged_figures) {
        const std::optional<double> value = metrics::value_of(figure, section.figures, info.report);
        write_object_if(value.has_value(), json.key(expr::figure_name(figure)), [&] {
          const auto [low, high] = likely_range(uncertainty, figure, *value);
          json.field("value", value);
          json.field("low", low);
          json.field("high", high);
        });
      }
    });
    write_list(json, "outside", uncertainty.outside);
    write_list(json, "uncertain_targets", uncertain_targets(uncertainty, section));
  });
}

}  // namespace inferometer::report
