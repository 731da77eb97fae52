#include "metrics/hit_rates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/dialect.hpp"

namespace inferometer::metrics {
namespace {

std::optional<CacheCounts> counts_of(const RunInfo& info, std::optional<std::uint32_t> stage) {
  CacheCounts sum;
  for (const StageResult& result : info.results) {
    if (stage && result.stage != stage) continue;
    if (!result.cache) return std::nullopt;
    sum.queries += result.cache->queries;
    sum.hits += result.cache->hits;
  }
  return sum.queries > 0 && !info.report.window ? std::optional{sum} : std::nullopt;
}

HitRates rates_of(const RunInfo& info, const Figures& figures, std::optional<CacheCounts> counts) {
  HitRates rates;
  constexpr double special_and_salt = 10;
  const TokenShare& added = figures.tokens[Tokens::prompt_template];
  const double each = special_and_salt * static_cast<double>(figures.samples(Metric::prompt_tokens));
  rates.excused =
      TokenShare{each + (adds_template(info.server_type, info.api) ? added.part : 0), added.whole}.ratio();
  if (const TokenShare& reusable = figures.tokens[Tokens::prompt_reusable]; info.prompts_meant_cold) {
    rates.implied = 0;
  } else if (reusable.whole > 0 && !info.sharding) {  // A shard does not see what it shares with the others.
    rates.implied = reusable.ratio();
  }
  const TokenShare& cached = figures.tokens[Tokens::prompt_cached];
  const auto queries = static_cast<double>(counts ? counts->queries : 0);
  const bool match = counts && std::abs(queries - added.whole) <= 0.1 * added.whole;
  if (match || (counts && cached.whole == 0)) {
    rates.hit_rate = std::min(1.0, static_cast<double>(counts->hits) / queries);
    rates.from_counters = true;
    rates.is_ours = match;
  } else if (cached.whole > 0) {
    // Some servers leave the count out where it is zero.
    rates.hit_rate = cached.part / std::max(cached.whole, added.whole);
  }
  return rates;
}

// A replaced tool may have no `--cache`.
bool chooses_cache(const ReportPlan& report) { return !report.tool || !report.advice("cache", "").empty(); }

std::string_view advice_for(const RunInfo& info) {
  if (!chooses_cache(info.report)) return "Restart the server, and send no row twice.";
  if (info.load.cache.mode == CacheMode::keep) return "Use --cache fresh to keep earlier requests out.";
  if (info.load.cache.place == SaltPlace::cache_salt)
    return "A proxy may drop the cache_salt field. Set api.extra_body: {cache_salt: null} to start each "
           "prompt with unique text instead.";
  return "Check for a cache of whole replies, or one that does not go by prefixes, and clear it.";
}

}  // namespace

std::optional<double> HitRates::unintended() const {
  if (!hit_rate || !is_ours || !implied) return std::nullopt;
  return *hit_rate - *implied - excused;
}

HitRates hit_rates(const RunInfo& info, std::optional<std::uint32_t> stage, bool is_part,
                   const Figures& figures) {
  return rates_of(info, figures, is_part ? std::nullopt : counts_of(info, stage));
}

Finding cache_hits(const StageEvidence& stage) {
  const RunInfo& info = stage.info;
  const HitRates rates = rates_of(
      info, stage.figures,
      stage.result != nullptr && !stage.is_part ? counts_of(info, stage.result->stage) : std::nullopt);
  const double part = rates.unintended().value_or(0);
  if (part <= 0.1) return std::nullopt;
  // Only a run that chose `keep` has a namespace without using it.
  const bool was_asked_for = info.load.cache.mode == CacheMode::keep && info.load.cache.name_space != 0 &&
                             chooses_cache(info.report);
  return Reason{part > 0.5 && !was_asked_for ? Verdict::invalid : Verdict::warning,
                fmt::format("The server's cache held {:.0f}% of the prompt tokens where the workload implies "
                            "{:.0f}%, so TTFT and throughput look too good. {}",
                            100 * *rates.hit_rate, 100 * *rates.implied, advice_for(info))};
}

}  // namespace inferometer::metrics
