#include "report/compare/side.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "report/rebuild.hpp"

namespace inferometer::report {
namespace {

using expr::Metric;
using metrics::Count;
using metrics::Quantity;

metrics::Results results_of(const RunInfo& info, const Section& section) {
  const metrics::Figures& figures = section.figures;
  const auto mean = [&](Quantity quantity) {
    return figures.stats[quantity] ? std::optional{figures.stats[quantity]->mean} : std::nullopt;
  };
  const auto value = [&](Metric metric) {
    return metrics::value_of({.metric = metric}, figures, info.report);
  };
  metrics::Results results{.successes = figures.counts[Count::successes],
                           .failures = figures.counts[Count::failures],
                           .requests_per_sec = value(Metric::requests_per_sec),
                           .output_tokens_per_sec = value(Metric::output_tokens_per_sec),
                           .mean_prompt_tokens = mean(Quantity::prompt_tokens),
                           .mean_output_tokens = mean(Quantity::output_tokens)};
  for (const auto& [metric, quantity] : {std::pair{Metric::ttft, Quantity::ttft},
                                         {Metric::tpot, Quantity::tpot},
                                         {Metric::request_latency, Quantity::request_latency}}) {
    if (const auto& stats = figures.stats[quantity])
      results.times[metric] = {.mean = stats->mean, .percentiles = stats->percentiles};
  }
  if (section.attempts) results.attempts = *section.attempts;
  results.overloaded = std::ranges::count(section.validity.reasons, "overloaded", &metrics::Reason::code) > 0;
  results.cut_short = section.status != Status::completed;
  return results;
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
  const auto [info, sections] = read_run(run);
  if (info.load.search) refuse_search(run);

  Side side;
  side.whole = results_of(info, sections.summary);
  side.facts = facts_of(info);
  for (const Section& stage : sections.stages) {
    side.stages.push_back(results_of(info, stage));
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
    if (reason.verdict == metrics::Verdict::invalid)
      side.doubts.push_back(fmt::format("is invalid [{}]", reason.code));
    if (reason.code == "overloaded")
      side.doubts.emplace_back("was overloaded, so its latencies never settled");
  }
  return side;
}

}  // namespace inferometer::report
