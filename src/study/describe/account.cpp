#include "study/describe/account.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "base/text.hpp"
#include "json/writer.hpp"
#include "metrics/percentiles.hpp"
#include "report/layout.hpp"

namespace inferometer::study {
namespace {

using Counts = std::map<std::string, std::uint64_t>;

constexpr auto spread_names = name_list("mean", "min", "p50", "p90", "p99", "max");
using Spread = std::array<double, spread_names.size()>;

Spread spread_of(const Traffic& traffic, double Traffic::Row::* length) {
  std::vector<double> sorted(traffic.rows.size());
  std::ranges::transform(traffic.rows, sorted.begin(), length);
  std::ranges::sort(sorted);
  const auto at = [&](double share) { return metrics::percentile_of(sorted, share); };
  const double mean = std::reduce(sorted.begin(), sorted.end()) / static_cast<double>(sorted.size());
  return {mean, sorted.front(), at(0.5), at(0.9), at(0.99), sorted.back()};
}

report::Row spread_row(std::string name, const Spread& spread) {
  report::Row row{std::move(name)};
  for (const double value : spread) row.push_back(report::rounded_count(value));
  return row;
}

void add_shares(report::Screen& screen, std::string_view label, const Counts& counts, std::uint64_t all) {
  constexpr std::size_t most_shown = 5;
  if (counts.empty()) return;
  std::vector<std::pair<std::string, std::uint64_t>> ranked{counts.begin(), counts.end()};
  std::ranges::stable_sort(ranked, std::greater{}, &decltype(ranked)::value_type::second);
  std::vector<std::string> parts;
  for (const auto& [name, count] : std::span{ranked}.first(std::min(ranked.size(), most_shown)))
    parts.push_back(fmt::format("{} {}", excerpt(name, 40), report::share(count, all)));
  if (ranked.size() > most_shown) parts.push_back(fmt::format("and {} more", ranked.size() - most_shown));
  screen.entry(label, fmt::to_string(fmt::join(parts, ", ")));
}

void add_arrivals(report::Screen& screen, const Traffic::Arrivals& arrivals) {
  const std::string minute = arrivals.busiest_minute ? fmt::format(", {} in the busiest minute",
                                                                   report::rounded(arrivals.busiest_minute))
                                                     : "";
  screen.entry("Rate", fmt::format("{} req/s{}, {} in the busiest second", report::rounded(arrivals.rate),
                                   minute, with_commas(arrivals.busiest_second)));
  const double shape = arrivals.burstiness();
  std::string_view word = "about as bursty as";
  if (shape < 0.8) word = "burstier than";
  if (shape > 1.25) word = "steadier than";
  screen.entry("Bursts", fmt::format("burstiness {}: {} Poisson, which has 1", report::rounded(shape), word));
}

void write_spread(json::Writer& json, std::string_view key, const Spread& spread) {
  json.key(key).object([&] {
    for (std::size_t i = 0; i < spread.size(); ++i) json.field(spread_names.at(i), spread.at(i));
  });
}

void write_counts(json::Writer& json, std::string_view key, const Counts& counts) {
  json.key(key).object([&] {
    for (const auto& [name, count] : counts) json.field(name, count);
  });
}

}  // namespace

std::string traffic_text(const Traffic& traffic, bool colour) {
  report::Screen screen{colour};
  const std::uint64_t all = traffic.rows.size();
  screen.entry("Requests",
               with_commas(all) + (traffic.arrivals
                                       ? " in " + describe_duration(from_seconds(traffic.arrivals->seconds))
                                       : ", with no times"));
  if (traffic.arrivals) add_arrivals(screen, *traffic.arrivals);
  screen.entry("Prefixes", traffic.shows_prefixes
                               ? fmt::format("{:.1f}% of prompt tokens repeat the start of an earlier prompt",
                                             100 * traffic.reusable_share())
                               : "not known: the file has neither text nor hashes of it");
  add_shares(screen, "Models", traffic.models, all);
  add_shares(screen, "Routes", traffic.routes, all);
  add_shares(screen, "Tenants", traffic.tenants, all);
  screen.blank_line();
  report::Row heading{"Tokens"};
  heading.insert(heading.end(), spread_names.begin(), spread_names.end());
  screen.table({heading, spread_row("Prompt", spread_of(traffic, &Traffic::Row::input)),
                spread_row("Reply", spread_of(traffic, &Traffic::Row::output))});
  if (traffic.is_approximate) screen.entry("", "Text is counted roughly; --tokenizer names the model's");
  if (traffic.unknown_outputs > 0) {
    screen.entry("", fmt::format("For {}, the reply's length is only a limit",
                                 count_of(traffic.unknown_outputs, "request")));
  }
  return screen.text();
}

std::string traffic_json(const Traffic& traffic) {
  std::string text;
  json::Writer json{text, json::Writer::Layout::indented};
  json.object([&] {
    json.field("requests", traffic.rows.size());
    if (const auto& arrivals = traffic.arrivals) {
      json.field("seconds", arrivals->seconds);
      json.field("rate", arrivals->rate);
      json.field("busiest_minute_rate", arrivals->busiest_minute);
      json.field("busiest_second_rate", arrivals->busiest_second);
      json.field("burstiness", arrivals->burstiness());
    }
    write_spread(json, "input_tokens", spread_of(traffic, &Traffic::Row::input));
    write_spread(json, "output_tokens", spread_of(traffic, &Traffic::Row::output));
    json.field("approximate_tokens", traffic.is_approximate);
    json.field("unknown_output_lengths", traffic.unknown_outputs);
    json.field("shared_prefix_share",
               traffic.shows_prefixes ? std::optional{traffic.reusable_share()} : std::nullopt);
    write_counts(json, "models", traffic.models);
    write_counts(json, "routes", traffic.routes);
    write_counts(json, "tenants", traffic.tenants);
  });
  return text + '\n';
}

}  // namespace inferometer::study
