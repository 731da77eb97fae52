#include <algorithm>

#include "base/file.hpp"
#include "compat/endpoints/commands.hpp"
#include "compat/endpoints/results/events.hpp"
#include "compat/endpoints/results/summary.hpp"
#include "compat/endpoints/results/text.hpp"
#include "compat/endpoints/results/turn_scores.hpp"
#include "records/log.hpp"
#include "report/accuracy/files.hpp"
#include "report/layout.hpp"

namespace inferometer::compat::endpoints {

std::string write_files(const report::SavedRun& results, const report::RunFolder& folder) {
  const auto& [info, sections, whole_log, publisher] = results;
  const std::filesystem::path& log = *whole_log;
  Tracked tracked{info, sections.summary.status, log};
  EventFiles events{info, tracked, folder.folder()};
  records::read_log(log, [&](const Record& record) {
    if (tracked.holds(record)) tracked.figures.add_to_buckets(record);
    if (record.id.phase == Phase::accuracy) tracked.responses[record.id.stage].add_to_buckets(record);
    events.add(record);
  });
  events.write_rows(folder.path(report::sample_map_file));
  if (!report::has_only_accuracy(info)) {
    replace_file(folder.path_in_subfolder("performance/result_summary.json"),
                 result_summary_json(info, tracked, sections.summary));
  }
  replace_file(folder.path_in_subfolder("metrics/final_snapshot.json"), final_snapshot_json(tracked));
  replace_file(folder.path("report.txt"), endpoints_text(info, tracked, sections));
  if (!sections.accuracy.empty())
    replace_file(folder.path_in_subfolder(report::accuracy_file), accuracy_results_json(tracked, sections));
  if (std::ranges::any_of(sections.accuracy, &metrics::Accuracy::is_inline))
    write_turn_scores(log, folder.path("scores.json"));
  events.write_events(folder.path("events.jsonl"));
  report::Screen rates{false};
  if (!report::has_only_accuracy(info)) rates.entry("As MLPerf", describe_rates(tracked));
  if (const auto tpot = describe_other_tpot(tracked, sections.summary.figures)) rates.entry("", *tpot);
  return rates.text();
}

}  // namespace inferometer::compat::endpoints
