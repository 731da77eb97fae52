#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "metrics/request_figures.hpp"
#include "metrics/tail/causes.hpp"
#include "records/log.hpp"
#include "report/rebuild.hpp"
#include "report/tail/tails.hpp"

namespace inferometer::report {

RunTails read_tails(const RunFolder& source, const RunInfo& info,
                    const std::vector<std::uint64_t>& record_counts, std::optional<std::uint32_t> only_stage,
                    std::size_t slowest) {
  RunTails tails{.slowest = metrics::tail::Slowest{slowest}};
  struct Open {
    metrics::tail::Sampler sampler;
    std::uint64_t records = 0;
  };
  std::map<std::uint32_t, Open> open;
  const auto close = [&](std::uint32_t stage) {
    const metrics::tail::Sample sample = open.extract(stage).mapped().sampler.finish();
    if (sample.successes + sample.failures > 0)
      tails.stages.push_back(metrics::tail::find_causes(stage, sample));
  };
  const auto add = [&](const Record& record) {
    const std::uint32_t number = record.id.stage;
    if (record.id.phase != Phase::measure || number != only_stage.value_or(number)) return;
    if (number >= info.load.stages.size()) throw Error{fmt::format("the run has no stage {}", number)};
    Open& stage = open[number];
    if (!info.report.window || info.report.window->holds(record.end)) {
      const RequestFigures request =
          record.outcome == Outcome::success ? metrics::figures_of(record) : RequestFigures{};
      stage.sampler.add(record, request);
      tails.slowest.add(record, request);
    }
    // The count of a stage that never ended is too low.
    if (number < info.results.size() && number < record_counts.size() &&
        ++stage.records == record_counts[number])
      close(number);
  };
  warn_of_gaps(records::read_log(source.path(log_file), add), source.path(log_file));
  while (!open.empty()) close(open.begin()->first);
  std::ranges::stable_sort(tails.stages, {}, &metrics::tail::StageTails::stage);
  return tails;
}

}  // namespace inferometer::report
