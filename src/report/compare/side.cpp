#include "report/compare/side.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/log.hpp"
#include "report/rebuild.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;

metrics::Rates rates_over(double seconds, const metrics::Figures& figures) {
  if (figures.attempts() == 0) return {};
  return {metrics::per_second(figures.counts[Count::successes], seconds),
          metrics::per_second(figures.total(Metric::output_tokens), seconds)};
}

metrics::Results results_of(const Section& section) {
  const metrics::Figures& figures = section.figures;
  const auto mean = [&](Metric metric) {
    return figures.stats[metric] ? std::optional{figures.stats[metric]->mean} : std::nullopt;
  };
  metrics::Results results{.successes = figures.counts[Count::successes],
                           .failures = figures.counts[Count::failures],
                           .whole_run = rates_over(figures.windows.served, figures),
                           .mean_prompt_tokens = mean(Metric::prompt_tokens),
                           .mean_output_tokens = mean(Metric::output_tokens)};
  if (figures.pace.basis == metrics::RateBasis::sustained)
    results.sustained = rates_over(figures.pace.seconds, figures);
  for (const MetricRow& row : metric_rows()) {
    if (const auto& stats = figures.stats[row.metric])
      results.times[row.metric] = {.mean = stats->mean, .percentiles = stats->percentiles};
  }
  if (section.attempts) results.attempts = *section.attempts;
  results.overloaded = section.validity.has("overloaded");
  results.cut_short = section.status != Status::completed;
  return results;
}

// Only with the percentiles that have two of the server's steps beyond them. Streams that run together share
// each step, so their gaps count once.
metrics::Spread itl_of(const metrics::Group& batch, double streams) {
  const auto stats = batch.figures(curve_percentiles).stats[Metric::itl];
  if (!stats) return {};
  const auto steps = static_cast<std::uint64_t>(static_cast<double>(stats->count) / std::max(streams, 1.0));
  metrics::Spread spread{.mean = stats->mean, .percentiles = stats->percentiles};
  std::erase_if(spread.percentiles, [&](const auto& one) { return metrics::is_thin(one.first, steps / 2); });
  return spread;
}

// By stage. Gaps are too many to keep, and the batches' edges are known only once the log has been read.
std::map<std::uint32_t, std::vector<metrics::Spread>> read_itl_batches(const RunFolder& run,
                                                                       const StoredRun& stored) {
  constexpr std::size_t count = 20;
  std::map<std::uint32_t, std::vector<metrics::Group>> groups;
  const auto add = [&](const Record& record) {
    const auto stage = std::ranges::find(stored.sections.stages, record.id.stage, &Section::stage);
    if (record.id.phase != Phase::measure || record.outcome != Outcome::success ||
        stage == stored.sections.stages.end())
      return;
    const std::vector<metrics::Attempt>& attempts = *stage->attempts;
    const auto place =
        std::ranges::lower_bound(attempts, metrics::attempt_of(record).start, {}, &metrics::Attempt::start);
    const std::size_t batch = static_cast<std::size_t>(place - attempts.begin()) * count /
                              std::max<std::size_t>(attempts.size(), 1);
    groups.try_emplace(record.id.stage, count, metrics::Group{{}})
        .first->second[std::min(batch, count - 1)]
        .add(record);
  };
  records::read_log(run.path(log_file), add);
  std::map<std::uint32_t, std::vector<metrics::Spread>> spreads;
  for (const Section& stage : stored.sections.stages) {
    for (const metrics::Group& batch : groups[*stage.stage])
      spreads[*stage.stage].push_back(itl_of(batch, stage.figures.mean_in_flight().value_or(1)));
  }
  return spreads;
}

std::string describe_sessions(const SessionStagePlan& sessions) {
  const std::string open = sessions.concurrent > 0 ? std::to_string(sessions.concurrent) : "any";
  return open + " sessions at once" + (sessions.rate ? fmt::format(" at {:g} a second", *sessions.rate) : "");
}

std::string describe_load(const LoadPlan& load) {
  if (load.type == LoadType::trace_replay)
    return fmt::format("a trace at {:g}x", load.trace ? load.trace->speed : 1);
  std::string text;
  for (const StagePlan& stage : load.stages) {
    text += text.empty() ? "" : ", ";
    text += stage.sessions ? describe_sessions(*stage.sessions) : load_fact(stage.concurrency, stage.rate);
  }
  return text;
}

std::map<std::string, std::string> facts_of(const RunInfo& info) {
  std::map<std::string, std::string> facts{
      {"tool", "inferometer"},
      {"model", info.model},
      {"API", fmt::format("{}, {}", name_of(info.api), info.streaming ? "streamed" : "not streamed")},
      {"workload", info.workload},
      {"prefix cache", std::string{name_of(info.load.cache.mode)}},
      {"load", describe_load(info.load)}};
  if (info.load.type == LoadType::constant || info.load.type == LoadType::poisson) {
    facts["arrival"] = info.load.arrival == Arrival::gamma
                           ? fmt::format("gamma of shape {:g}", info.load.burstiness)
                           : std::string{name_of(info.load.arrival)};
  }
  return facts;
}

}  // namespace

std::string load_fact(std::optional<double> concurrency, std::optional<double> rate) {
  if (concurrency) return fmt::format("{:g} in flight", *concurrency);
  return rate ? fmt::format("{:g} req/s", *rate) : "no stated rate";
}

void refuse_search(const RunFolder& run) {
  throw Error{Diagnostic{
      .file = run.folder().string(),
      .problem = "is a search, whose points have other loads than those of another run",
      .hint = "its answer is best.value in search.json; to test a change, compare two runs at that load"}};
}

Side side_of_run(const RunFolder& run) {
  const StoredRun stored = read_run(run);
  const RunInfo& info = stored.info;
  const RunSections& sections = stored.sections;
  if (info.load.search) refuse_search(run);

  Side side;
  side.whole = results_of(sections.summary);
  side.facts = facts_of(info);
  auto itl_batches = read_itl_batches(run, stored);
  for (const Section& stage : sections.stages) {
    side.stages.emplace_back(results_of(stage)).itl_batches = itl_batches[*stage.stage];
    std::ranges::copy(itl_batches[*stage.stage], std::back_inserter(side.whole.itl_batches));
    if (sections.stages.size() > 1)
      side.whole.attempts.insert(side.whole.attempts.end(), stage.attempts->begin(), stage.attempts->end());
  }
  for (const metrics::Accuracy& phase : sections.accuracy) {
    const AccuracyDataset& dataset = phase.dataset;
    const std::optional<double> score = phase.score();
    if (!score) continue;
    side.scores[dataset.name] = {fmt::format("{} of {}", phase.scorer_name(), name_of(dataset.extractor)),
                                 *score, best_score(dataset.scorer), phase.expected};
    side.facts["size of " + excerpt(dataset.name, 60)] = count_of(dataset.rows, "row");
  }
  if (sections.summary.status != Status::completed) side.doubts.emplace_back("was cut short");
  for (const metrics::Reason& reason : sections.summary.validity.reasons) {
    if (reason.verdict == metrics::Verdict::invalid) side.invalid_by.emplace_back(reason.code);
    if (reason.code == "overloaded")
      side.doubts.emplace_back("was overloaded, so its latencies never settled");
  }
  return side;
}

}  // namespace inferometer::report
