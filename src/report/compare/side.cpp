#include "report/compare/side.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "input/spool.hpp"
#include "metrics/request_figures.hpp"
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
  results.overloaded = section.validity.has("overloaded");
  results.cut_short = section.status != Status::completed;
  return results;
}

constexpr std::size_t itl_batch_count = 20;

// The attempts of a run's stages, which go to a temporary file once they outgrow their share of the memory.
class StageAttempts {
 public:
  void add(const Section& stage) {
    const std::vector<metrics::Attempt>& attempts = *stage.attempts;
    Kept& kept = stages_[*stage.stage];
    for (std::size_t batch = 1; batch < itl_batch_count && !attempts.empty(); ++batch)
      kept.batch_ends.push_back(attempts[(batch * attempts.size() - 1) / itl_batch_count].start);
    count_ += attempts.size();
    if (count_ <= most_in_memory) {
      kept.source = metrics::source_of(attempts);
      return;
    }
    if (attempts.empty()) return;
    if (!spool_) spool_ = std::make_shared<input::Spool>("the runs' requests", input::Spool::Packing::none);
    std::string bytes;
    metrics::pack_items(bytes, attempts);
    kept.source = [spool = spool_, place = spool_->add(bytes)] {
      const std::string stored = spool->read(place);
      std::string_view rest = stored;
      std::vector<metrics::Attempt> read;
      metrics::unpack_items(rest, read);
      return read;
    };
  }

  const metrics::AttemptSource& of(std::uint32_t stage) const { return stages_.at(stage).source; }

  // Past a limit, an even sample of them.
  metrics::AttemptSource of_all() const {
    if (count_ == 0) return nullptr;
    const std::uint64_t highest_key = UINT64_MAX / ((count_ - 1) / most_in_memory + 1);
    return [stages = stages_, highest_key] {
      std::vector<metrics::Attempt> all;
      std::uint64_t index = 0;
      const auto is_sampled = [&](const auto& /*one*/) {
        return metrics::sample_key(index++) <= highest_key;
      };
      for (const auto& [number, kept] : stages) {
        if (kept.source) std::ranges::copy_if(kept.source(), std::back_inserter(all), is_sampled);
      }
      return all;
    };
  }

  // Batches have equally many attempts.
  std::size_t batch_of(const Record& record) const {
    const std::vector<double>& ends = stages_.at(record.id.stage).batch_ends;
    return std::ranges::lower_bound(ends, to_seconds(metrics::asked_at(record))) - ends.begin();
  }

 private:
  static constexpr std::size_t most_in_memory = 2 * metrics::Series::limit;

  struct Kept {
    metrics::AttemptSource source;
    std::vector<double> batch_ends;  // The last start in each but the last.
  };

  std::map<std::uint32_t, Kept> stages_;
  std::shared_ptr<input::Spool> spool_;
  std::size_t count_ = 0;
};

// Only with the percentiles that have two of the server's steps beyond them. Streams that run together share
// each step, so their gaps count once.
metrics::Spread itl_of(const metrics::Samples& gaps, double streams) {
  std::vector<double> percentiles;
  for (const expr::Figure& figure : metrics::headline_figures()) {
    if (figure.metric == Metric::itl && !figure.is_mean) percentiles.push_back(figure.percentile);
  }
  const auto stats = gaps.stats(percentiles, 1e9);
  if (!stats) return {};
  const auto steps = static_cast<std::uint64_t>(static_cast<double>(stats->count) / std::max(streams, 1.0));
  metrics::Spread spread{.mean = stats->mean};
  for (const auto& [percentile, value] : stats->percentiles) {
    if (!metrics::is_thin(percentile, steps / 2)) spread.percentiles.set(percentile, value);
  }
  return spread;
}

// By stage. Gaps are too many to keep, and the batches' edges are known only once the log has been read.
std::map<std::uint32_t, std::vector<metrics::Spread>> read_itl_batches(const RunFolder& run,
                                                                       std::span<const Section> stages,
                                                                       const StageAttempts& attempts) {
  struct Open {
    std::array<metrics::Samples, itl_batch_count> gaps;
    std::uint64_t successes = 0;
  };
  std::map<std::uint32_t, Open> open;
  std::map<std::uint32_t, std::vector<metrics::Spread>> spreads;
  records::read_log(run.path(log_file), [&](const Record& record) {
    const std::uint32_t number = record.id.stage;
    const auto stage =
        std::ranges::lower_bound(stages, number, {}, [](const Section& one) { return *one.stage; });
    if (record.id.phase != Phase::measure || record.outcome != Outcome::success || stage == stages.end() ||
        stage->stage != number || spreads.contains(number))
      return;
    Open& own = open[number];
    metrics::Samples& gaps = own.gaps.at(attempts.batch_of(record));
    metrics::add_gaps(metrics::paced_chunks(record), gaps);
    gaps.add_zeros(metrics::shared_tokens(record, metrics::figures_of(record)));
    if (++own.successes < stage->figures.counts[Count::successes]) return;
    for (const metrics::Samples& batch : own.gaps)
      spreads[number].push_back(itl_of(batch, stage->figures.mean_in_flight().value_or(1)));
    open.erase(number);
  });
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
  StageAttempts attempts;
  const StoredRun stored = read_run(run, {}, [&](const Section& section) {
    if (!section.part) attempts.add(section);
  });
  const RunInfo& info = stored.info;
  const RunSections& sections = stored.sections;
  if (info.load.search) refuse_search(run);

  Side side;
  side.whole = results_of(sections.summary);
  side.whole.attempts = attempts.of_all();
  side.facts = facts_of(info);
  side.seed = info.seed;
  auto itl_batches = read_itl_batches(run, sections.stages, attempts);
  for (const Section& stage : sections.stages) {
    metrics::Results& own = side.stages.emplace_back(results_of(stage));
    own.attempts = attempts.of(*stage.stage);
    own.itl_batches = std::move(itl_batches[*stage.stage]);
    std::ranges::copy(own.itl_batches, std::back_inserter(side.whole.itl_batches));
  }
  for (const metrics::Accuracy& phase : sections.accuracy) {
    const AccuracyDataset& dataset = phase.dataset;
    const std::optional<double> score = phase.score();
    if (!score) continue;
    side.scores[dataset.name] = {fmt::format("{} of {}", phase.scorer_name(), name_of(dataset.extractor)),
                                 *score, best_score(dataset.scorer), phase.expected};
    side.facts["size of " + excerpt(dataset.name, 60)] = count_of(dataset.rows, "row");
  }
  if (info.prediction) side.mark_predicted();
  if (sections.summary.status != Status::completed) side.doubts.emplace_back("was cut short");
  for (const metrics::Reason& reason : sections.summary.validity.reasons) {
    if (reason.verdict == metrics::Verdict::invalid) side.invalid_by.emplace_back(reason.code);
    if (reason.code == "overloaded")
      side.doubts.emplace_back("was overloaded, so its latencies never settled");
  }
  return side;
}

}  // namespace inferometer::report
