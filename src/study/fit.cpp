#include "study/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "records/log.hpp"
#include "records/run_file.hpp"
#include "report/layout.hpp"
#include "report/run_folder.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::study {
namespace {

using Stages = std::vector<sim::ObservedStage>;

report::RunFolder find_run(const std::string& folder) {
  const std::vector<report::RunFolder> runs = report::find_runs(folder);
  if (runs.size() > 1) throw Error{Diagnostic{folder, 0, "holds several runs", "name the run.json of one"}};
  return runs.front();
}

void check_stages(const Stages& stages, const RunInfo& info, const FitSettings& given) {
  if (info.urls.size() > 1) {
    throw Error{Diagnostic{given.folder, 0, "measured several servers, and a profile is of one",
                           "run against one URL"}};
  }
  if (stages.empty()) {
    throw Error{
        Diagnostic{given.folder, 0,
                   fmt::format("has no stage with {} successful streamed replies and their token counts",
                               sim::fewest_requests_to_fit),
                   info.streaming ? "send more requests" : "run again with api.streaming: true"}};
  }
  if (const std::size_t missing = info.load.stages.size() - stages.size(); missing > 0) {
    log::warning(
        {.problem = fmt::format("left out {} with too few usable requests", count_of(missing, "stage"))});
  }
  const sim::CacheSettings cache{.blocks = given.known.kv_blocks.value_or(sim::ample_kv_blocks)};
  for (const sim::ObservedStage& stage : stages) {
    if (stage.unusable > 0) {
      log::warning({.problem = fmt::format("stage {}: left out {} that failed, or lack token times or counts",
                                           stage.number, count_of(stage.unusable, "request")),
                    .hint = "any load that they put on the server is blamed on the others"});
    }
    for (const sim::Observation& request : stage.requests) {
      const std::int64_t tokens = request.prompt_tokens + request.output_tokens;
      if (cache.blocks_for(tokens) <= cache.blocks) continue;
      throw Error{fmt::format("a request of {} tokens does not fit {} blocks", tokens, cache.blocks),
                  "raise --kv-cache-size"};
    }
  }
}

std::set<std::uint32_t> choose_held_out(const Stages& stages, const std::vector<std::string>& named) {
  std::set<std::uint32_t> held_out;
  for (std::size_t i = 1; named.empty() && i + 1 < stages.size(); i += 2) held_out.insert(stages[i].number);
  for (const std::string& name : named) {
    const auto found =
        std::ranges::find(stages, name, [](const auto& stage) { return std::to_string(stage.number); });
    if (found == stages.end()) {
      throw UsageError{fmt::format("--hold-out: the run has no usable stage \"{}\"", name),
                       "stages count from 0"};
    }
    held_out.insert(found->number);
  }
  if (held_out.size() == stages.size()) throw UsageError{"--hold-out leaves no stage to fit on"};
  if (held_out.empty()) {
    log::warning({.problem = "no stage is held out, so nothing shows how well the profile predicts",
                  .hint = "measure three or more loads"});
  }
  return held_out;
}

std::string describe_load(const sim::ObservedStage& stage, const LoadPlan& load) {
  if (stage.concurrency) return fmt::format("{} at once", *stage.concurrency);
  const auto rate = load.stages[stage.number].rate;
  return rate ? fmt::format("{:g}/s", *rate) : "trace";
}

void append_cells(report::Row& row, const std::optional<sim::Comparison::Pair>& pair) {
  if (pair) {
    row.insert(row.end(), {report::rounded(pair->measured * 1e3), report::rounded(pair->predicted * 1e3),
                           fmt::format("{:+.1f}%", pair->error() * 100)});
  } else {
    row.insert(row.end(), 3, "-");
  }
}

// Returns the worst error on the stages held out.
double tabulate(report::Screen& screen, const Stages& stages, const std::set<std::uint32_t>& held_out,
                const LoadPlan& load, const sim::SchedulerSettings& fitted) {
  std::vector<report::Row> rows{
      {"Stage", "Load", "Use", "TTFT p50 ms", "Predicted", "Error", "TPOT p50 ms", "Predicted", "Error"}};
  double worst = 0;
  for (const sim::ObservedStage& stage : stages) {
    const sim::Comparison medians = sim::compare(stage, fitted);
    const bool is_test = held_out.contains(stage.number);
    rows.push_back(
        {std::to_string(stage.number), describe_load(stage, load), is_test ? "held out" : "fitted"});
    append_cells(rows.back(), medians.ttft);
    append_cells(rows.back(), medians.tpot);
    if (!is_test) continue;
    worst =
        std::max({worst, std::abs(medians.ttft.error()), medians.tpot ? std::abs(medians.tpot->error()) : 0});
  }
  screen.table(rows);
  screen.blank_line();
  return worst;
}

}  // namespace

Fitted fit_profile(const FitSettings& given, bool colour) {
  const report::RunFolder run = find_run(given.folder);
  const RunInfo info = records::read_run_file(run.path(report::run_file)).info;
  sim::Observations observations;
  records::read_log(run.path(report::log_file), [&](const Record& record) { observations.add(record); });
  const Stages stages = observations.stages(info.load);
  check_stages(stages, info, given);
  const std::set<std::uint32_t> held_out = choose_held_out(stages, given.held_out);

  Stages training = stages;
  std::erase_if(training, [&](const sim::ObservedStage& stage) { return held_out.contains(stage.number); });
  log::info(fmt::format("Fitting to {}", count_of(training.size(), "stage")));
  sim::Profile profile;
  profile.scheduler = sim::fit(training, given.known);
  profile.scheduler.cache.keeps_prefixes = observations.reports_cached_tokens();

  report::Screen screen{colour};
  const double worst = tabulate(screen, stages, held_out, info.load, profile.scheduler);
  const std::string verdict = held_out.empty()
                                  ? "not tested on other loads"
                                  : fmt::format("medians within {:.1f}% on the stages held out", worst * 100);
  profile.source = fmt::format("Fitted to a run of {}; {}", printable(excerpt(info.model, 200)), verdict);
  const std::string out = given.out.empty() ? run.path("profile.yaml").string() : given.out;
  replace_file(out, sim::to_yaml(profile));
  screen.entry("Accuracy", verdict);
  screen.entry("Limits", fmt::format("{} slots, {} tokens a step", profile.scheduler.slots,
                                     profile.scheduler.batching->token_budget));
  screen.whole_entry("Profile", out);
  return {screen.text(), worst};
}

}  // namespace inferometer::study
