#include "report/endpoints/files.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "records/log.hpp"
#include "report/endpoints/events.hpp"
#include "report/endpoints/summary.hpp"
#include "report/endpoints/text.hpp"
#include "report/endpoints/turn_scores.hpp"

namespace inferometer::report {

std::string write_endpoints_files(const RunInfo& info, const RunSections& sections,
                                  const std::filesystem::path& log, const RunFolder& folder) {
  Tracked tracked{info, sections.summary.status, log};
  EventFiles events{info, tracked, folder.folder()};
  records::read_log(log, [&](const Record& record) {
    if (tracked.holds(record)) tracked.figures.add_to_buckets(record);
    events.add(record);
  });
  events.write_rows(folder.path(sample_map_file));
  if (!has_only_accuracy(info)) {
    replace_file(folder.path_in_subfolder("performance/result_summary.json"),
                 result_summary_json(info, tracked, sections.summary));
  }
  replace_file(folder.path_in_subfolder("metrics/final_snapshot.json"), final_snapshot_json(info, tracked));
  replace_file(folder.path("report.txt"), endpoints_text(info, tracked, sections));
  if (std::ranges::any_of(sections.accuracy, &metrics::Accuracy::is_inline))
    write_turn_scores(log, folder.path("scores.json"));
  events.write_events(folder.path("events.jsonl"));
  return has_only_accuracy(info) ? "" : describe_rates(tracked);
}

}  // namespace inferometer::report
