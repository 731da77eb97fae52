#include "report/prefix_cache.hpp"

#include <fmt/core.h>

#include "metrics/hit_rates.hpp"

namespace inferometer::report {

std::string describe_prefix_cache(const RunInfo& info, const Section& summary) {
  const CachePlan& cache = info.load.cache;
  std::string text = "keep, so earlier runs and stages can warm it";
  if (cache.mode == CacheMode::fresh)
    text = cache.place == SaltPlace::cache_salt ? "fresh, by cache_salt"
                                                : "fresh, by a salt in front of each prompt";
  const metrics::HitRates rates = metrics::hit_rates(info, summary.stage, false, summary.figures);
  if (rates.hit_rate)
    text += fmt::format("; {:.0f}% hits{}", 100 * *rates.hit_rate,
                        rates.is_ours ? "" : " among all the server's clients");
  if (rates.implied && (rates.hit_rate || *rates.implied >= 0.005))
    text += fmt::format("{} the workload implies {:.0f}%", rates.hit_rate ? ", where" : ";",
                        100 * *rates.implied);
  if (const auto more = rates.unintended(); more && *more <= 0.01 && *more + rates.excused >= 0.05)
    text += " beyond what all prompts start with";
  return text;
}

void write_prefix_cache(json::Writer& json, const RunInfo& info, const Section& section) {
  const CachePlan& cache = info.load.cache;
  const bool is_fresh = cache.mode == CacheMode::fresh;
  const auto when = [](bool holds, std::string_view text) {
    return holds ? std::optional{text} : std::nullopt;
  };
  const metrics::HitRates rates =
      metrics::hit_rates(info, section.stage, section.part.has_value(), section.figures);
  json.field("mode", name_of(cache.mode));
  json.field("salt_in", when(is_fresh, name_of(cache.place)));
  json.field("namespace", when(is_fresh, fmt::format("{:016x}", cache.name_space)));
  json.field("hit_rate", rates.hit_rate);
  const std::string_view of_counters = rates.is_ours ? "metrics" : "metrics_of_all_clients";
  json.field("hit_rate_source",
             when(rates.hit_rate.has_value(), rates.from_counters ? of_counters : "usage"));
  json.field("implied_hit_rate", rates.implied);
}

}  // namespace inferometer::report
