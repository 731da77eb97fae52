#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/distribution.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "metrics/percentiles.hpp"
#include "study/describe/account.hpp"

// No one distribution fits real lengths, and long prompts have other replies than short ones. So the rows are
// cut into bands of both, and each cell is a workload of a mix.
namespace inferometer::study {
namespace {

using Rows = std::vector<Traffic::Row>;
using Length = double Traffic::Row::*;

constexpr std::array band_ends{0.5, 0.9};
constexpr auto band_names = name_list("low", "mid", "top");
constexpr double least_shared = 0.02;  // Less is chance, or a chat's first words.
constexpr double shortest_made = 8;    // Any tokenizer can make this.

struct Moments {
  double mean = 0, deviation = 0, min = std::numeric_limits<double>::max(), max = 0;
};

Moments moments_of(const std::vector<double>& values) {
  Moments moments;
  const auto count = static_cast<double>(values.size());
  for (const double value : values) {
    moments.mean += value / count;
    moments.min = std::min(moments.min, value);
    moments.max = std::max(moments.max, value);
  }
  for (const double value : values) moments.deviation += std::pow(value - moments.mean, 2) / count;
  moments.deviation = std::sqrt(moments.deviation);
  return moments;
}

std::vector<double> lengths_of(const Rows& rows, Length length, double less = 0, double least = 0) {
  std::vector<double> values(rows.size());
  std::ranges::transform(rows, values.begin(),
                         [&](const Traffic::Row& row) { return std::max(row.*length - less, least); });
  return values;
}

// Draws are clamped, which moves their mean; so the mean that is written makes up for that.
std::string distribution_yaml(const std::vector<double>& values, bool starts_at_min) {
  const Moments real = moments_of(values);
  if (real.max - real.min < 1) return fmt::format("{{type: fixed, mean: {:.0f}}}", real.mean);
  const bool has_tail = real.mean - real.min < (real.max - real.min) / 3;
  Distribution drawn{has_tail ? Distribution::Type::lognormal : Distribution::Type::normal,
                     std::llround(real.min),
                     std::llround(real.max),
                     real.mean,
                     real.deviation,
                     0,
                     starts_at_min};
  constexpr std::uint64_t draws = 20'000;
  for (int round = 0; round < 4; ++round) {
    double sum = 0;
    for (std::uint64_t i = 0; i < draws; ++i) sum += static_cast<double>(sample(drawn, Rng{0}.fork(i)));
    drawn.mean = std::clamp(drawn.mean + real.mean - sum / draws, real.min + 0.1, real.max);
  }
  return fmt::format("{{type: {}, mean: {:.1f}, std_dev: {:.1f}, min: {}, max: {}}}", name_of(drawn.type),
                     drawn.mean, drawn.std_dev, drawn.min, drawn.max);
}

std::string workload_yaml(const Rows& rows) {
  const std::string outputs = distribution_yaml(lengths_of(rows, &Traffic::Row::output, 0, 1), true);
  const double share = Traffic{.rows = rows}.reusable_share();
  const Moments inputs = moments_of(lengths_of(rows, &Traffic::Row::input));
  // A prompt that shares nothing may start a prefix, and the first of each group finds none.
  const std::size_t groups =
      std::clamp<std::size_t>(static_cast<std::size_t>(std::ranges::count_if(
                                  rows, [](const auto& row) { return row.reusable < 0.5; })),
                              1, std::max<std::size_t>(rows.size() / 20, 1));
  const double finding = 1 - static_cast<double>(groups) / static_cast<double>(rows.size());
  const double prefix = std::round(std::min(inputs.mean * share / std::max(finding, 0.5), inputs.mean - 1));
  if (share < least_shared || prefix < shortest_made) {
    return fmt::format("      type: random\n      input_distribution: {}\n      output_distribution: {}\n",
                       distribution_yaml(lengths_of(rows, &Traffic::Row::input, 0, shortest_made), true),
                       outputs);
  }
  // Prompts that are shorter than the prefix grow to it, so the others give way.
  std::vector<double> questions = lengths_of(rows, &Traffic::Row::input, prefix, 1);
  const double scale = (inputs.mean - prefix) / moments_of(questions).mean;
  for (double& length : questions) length = std::max(std::round(length * scale), 1.0);
  return fmt::format(
      "      type: shared_prefix\n      shared_prefix:\n        num_groups: {}\n        fresh_questions: "
      "true\n"
      "        system_prompt_len: {:.0f}\n        question_len: {}\n        output_len: {}\n",
      groups, prefix, distribution_yaml(questions, false),
      distribution_yaml(lengths_of(rows, &Traffic::Row::output, 0, 1), false));
}

std::array<Rows, band_names.size()> bands_of(const Rows& rows, Length length, const Rows& all) {
  std::vector<double> sorted = lengths_of(all, length);
  std::ranges::sort(sorted);
  std::array<double, band_ends.size()> ends{};
  std::ranges::transform(band_ends, ends.begin(),
                         [&](double at) { return metrics::percentile_of(sorted, at); });
  std::array<Rows, band_names.size()> bands;
  for (const Traffic::Row& row : rows)
    bands.at(static_cast<std::size_t>(std::ranges::lower_bound(ends, row.*length) - ends.begin()))
        .push_back(row);
  return bands;
}

std::string load_yaml(const Traffic& traffic) {
  const auto& arrivals = traffic.arrivals;
  if (!arrivals) {
    return fmt::format("  type: concurrent\n  stages: [{{concurrency_level: 4, num_requests: {}}}]\n",
                       traffic.rows.size());
  }
  const std::string peak = arrivals->busiest_minute
                               ? fmt::format("  # The busiest minute has {:.4g}.", *arrivals->busiest_minute)
                               : "";
  return fmt::format(
      "  type: poisson\n  arrival: gamma\n  burstiness: {:.4g}\n  stages:\n    - rate: {:.4g}{}\n      "
      "num_requests: {}\n",
      arrivals->burstiness(), arrivals->rate, peak, traffic.rows.size());
}

}  // namespace

std::string imitating_config(Traffic traffic) {
  const std::size_t all = traffic.rows.size();
  const std::size_t embeddings =
      std::erase_if(traffic.rows, [](const Traffic::Row& row) { return row.output == 0; });
  if (embeddings == all)
    throw Error{"the log has only embeddings, which are not imitated", "send it with --replay"};
  if (embeddings > 0)
    log::warning({.problem = "the imitation leaves out " + count_of(embeddings, "embeddings request")});
  if (traffic.arrivals)
    traffic.arrivals->rate *= static_cast<double>(all - embeddings) / static_cast<double>(all);
  std::string yaml = fmt::format(
      "# Imitates {} requests without their text. Run it with: inferometer -c FILE --url URL\n"
      "api:\n  type: {}\nreport:\n  log_blocks: false\nload:\n{}data:\n"
      "  mix:  # By prompt and reply length: the lower half, up to p90, and the top tenth.\n",
      traffic.rows.size(), traffic.is_chat ? "chat" : "completion", load_yaml(traffic));
  const auto by_input = bands_of(traffic.rows, &Traffic::Row::input, traffic.rows);
  for (std::size_t in = 0; in < by_input.size(); ++in) {
    const auto cells = bands_of(by_input.at(in), &Traffic::Row::output, traffic.rows);
    for (std::size_t out = 0; out < cells.size(); ++out) {
      if (cells.at(out).empty()) continue;
      yaml += fmt::format("    - label: {}-in-{}-out\n      weight: {}\n{}", band_names.at(in),
                          band_names.at(out), cells.at(out).size(), workload_yaml(cells.at(out)));
    }
  }
  return yaml;
}

}  // namespace inferometer::study
