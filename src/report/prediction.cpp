#include "report/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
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

double mean_of(std::span<const double> values) {
  return values.empty() ? 0 : std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// How many are in flight at a time between each start and the next. At its own start, a request of a thin
// sample would see only itself.
std::vector<double> company_of(std::span<const metrics::Attempt> attempts) {
  std::vector<double> ends(attempts.size());
  std::ranges::transform(attempts, ends.begin(), &metrics::Attempt::end);
  std::ranges::sort(ends);
  std::vector<double> counts;
  for (std::size_t i = 1; i < attempts.size(); ++i) {
    const double place = std::fmod(static_cast<double>(i) * std::numbers::sqrt2, 1);
    const double time = std::lerp(attempts[i - 1].start, attempts[i].start, place);
    const auto started =
        std::ranges::upper_bound(attempts, time, {}, &metrics::Attempt::start) - attempts.begin();
    counts.push_back(static_cast<double>(started - (std::ranges::upper_bound(ends, time) - ends.begin())));
  }
  return counts;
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

std::optional<Stretch> busiest_stretch(std::span<const metrics::Attempt> attempts, std::uint64_t requests) {
  if (attempts.size() < 2) return std::nullopt;
  const std::vector<double> met = company_of(attempts);
  // A hundredth of them can set p99, but a stretch must be long enough to even out a steady load's noise.
  const double least_length = std::max(500.0, 50 * mean_of(met));
  const std::size_t stretches = std::clamp<std::size_t>(
      static_cast<std::size_t>(static_cast<double>(met.size()) / least_length), 1, 100);
  Stretch busiest;
  for (std::size_t i = 0; i < stretches; ++i) {
    const std::size_t from = i * met.size() / stretches;
    const std::size_t count = (i + 1) * met.size() / stretches - from;
    const double in_flight = mean_of(std::span{met}.subspan(from, count));
    if (in_flight < busiest.in_flight) continue;
    const auto own = attempts.subspan(from, count + 1);
    busiest = {in_flight, mean_of(metrics::times_of(own, Metric::ttft)),
               mean_of(metrics::times_of(own, Metric::tpot))};
  }
  busiest.in_flight *= static_cast<double>(requests) / static_cast<double>(attempts.size());
  return busiest;
}

sim::Uncertainty uncertainty_of(const sim::Profile& profile, const RunInfo& info, const Section& section) {
  const auto mean = [&](Metric metric) {
    const auto& stats = section.figures.stats[metric];
    return stats ? stats->mean : 0;
  };
  const auto replicas = static_cast<double>(info.prediction->fleet.replicas);
  const Stretch load = section.busiest.value_or(
      Stretch{section.figures.mean_in_flight().value_or(0), mean(Metric::ttft), mean(Metric::tpot)});
  return sim::uncertainty_at(profile, {.prompt_tokens = mean(Metric::prompt_tokens),
                                       .output_tokens = mean(Metric::output_tokens),
                                       .in_flight = load.in_flight / replicas,
                                       .ttft = load.ttft,
                                       .tpot = load.tpot,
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

bool has_uncertain_target(const RunInfo& info, const Section& section) {
  return info.prediction &&
         !uncertain_targets(uncertainty_of(profile_of(*info.prediction), info, section), section).empty();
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
