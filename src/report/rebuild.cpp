#include "report/rebuild.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "records/log.hpp"
#include "records/run_file.hpp"
#include "report/accuracy/files.hpp"
#include "report/exports/peer_report.hpp"
#include "report/html/page.hpp"
#include "report/server_metrics.hpp"
#include "report/size_report.hpp"

namespace inferometer::report {
namespace {

// A stage whose records are not all there is treated like one that a kill cut short.
bool mark_short_stages(records::RunFile& run, const std::vector<std::uint64_t>& found,
                       const std::string& file) {
  return 0 < std::erase_if(run.info.results, [&](const StageResult& result) {
           const std::uint32_t stage = result.stage;
           if (stage >= run.record_counts.size() || found[stage] >= run.record_counts[stage]) return false;
           log::warning({.file = file,
                         .problem = fmt::format("holds {} of stage {}'s {}", with_commas(found[stage]), stage,
                                                count_of(run.record_counts[stage], "record"))});
           return true;
         });
}

// A stage is closed once it has all its records and the log has gone past its end. The logs of shards are
// merged by time, so a later stage's record alone does not show that.
records::LogSummary tally_log(Tally& tally, const RunInfo& info, const std::vector<std::uint64_t>& counts,
                              const std::filesystem::path& log) {
  const auto is_over = [&](std::uint32_t stage, const Record& next) {
    return next.id.phase == Phase::measure && next.id.stage > stage && stage < counts.size() &&
           stage < info.results.size() && info.results[stage].stage == stage &&
           next.end > info.results[stage].end && tally.record_counts()[stage] == counts[stage];
  };
  const auto add = [&](const Record& record) {
    while (is_over(tally.stages_closed(), record)) tally.close_through(tally.stages_closed());
    tally.add(record);
  };
  return records::read_log_as_stored(log, add, [&](const SessionRecord& session) { tally.add(session); });
}

// There can be too many to keep, so the log is read again for those that the plan wants.
void each_stage_part(const StoredRun& run, const std::filesystem::path& log, const Tally::Listener& visit) {
  const auto is_wanted = [&](const Section& part) {
    return (run.info.report.*groupings[part.part->grouping].switches).per_stage;
  };
  if (std::ranges::none_of(run.sections.parts, is_wanted)) return;
  Tally tally{run.info, [&](const Section& section) {
                if (section.part) visit(section);
              }};
  tally_log(tally, run.info, run.record_counts, log);
  tally.close_through(UINT32_MAX);
}

RunFolder prepare_target(const RunFolder& source, const std::string& out) {
  std::error_code missing;
  if (out.empty() || std::filesystem::equivalent(out, source.folder(), missing)) return source;
  RunFolder target{out, source.prefix()};
  target.clear();
  return target;
}

// Accuracy phases have no count in run.json, so their file must show whether the log had more.
bool has_better_reports(const RunFolder& folder, const StoredRun& run) {
  const auto has = [&](std::string_view file) {
    std::error_code ignored;
    return std::filesystem::exists(folder.path(file), ignored);
  };
  if (run.lost_records) return has(summary_file) || has(stage_file(0)) || has(page_file);
  std::uint64_t replies = 0;
  for (const metrics::Accuracy& phase : run.sections.accuracy) replies += phase.replies;
  return has(accuracy_file) &&
         replies_in(read_file(folder.path(accuracy_file), std::size_t{1} << 30U)) > replies;
}

void require_requests_in_window(const StoredRun& run, const RunFolder& source) {
  if (!run.info.report.window || !run.sections.stages.empty()) return;
  const std::vector<metrics::Moment> moments = run.sections.shapes.timeline.moments();
  throw Error{Diagnostic{.file = source.folder(),
                         .problem = "no request ended in that window",
                         .hint = moments.empty()
                                     ? ""
                                     : fmt::format("the run's requests lie between {:g}s and {:g}s",
                                                   moments.front().from, moments.back().to)}};
}

void publish_as(metrics::Peer peer, const StoredRun& run, const std::filesystem::path& log,
                const RunFolder& target, bool terminal) {
  PeerReport report = report_as(peer, run.info, run.sections, log, terminal && colour_allowed());
  for (const auto& [name, json] : report.files) replace_file(target.path(name), json);
  report.screen.whole_entry("Saved as", target.path(report.files.front().first).string());
  print(report.screen.narrow_text());
}

}  // namespace

void warn_of_gaps(const records::LogSummary& summary, const std::string& file) {
  if (summary.torn) {
    log::warning({.file = file,
                  .problem = "ends in the middle of a write; every whole record before that is used",
                  .hint = "a kill or a full disk leaves it so"});
  }
  if (summary.skipped > 0) {
    log::warning(
        {.file = file,
         .problem = fmt::format("left out {} of an unknown phase", count_of(summary.skipped, "record")),
         .hint = "a newer inferometer can report them"});
  }
}

StoredRun read_run(const RunFolder& source, const ReportChanges& changes, const Tally::Listener& listener) {
  records::RunFile run = records::read_run_file(source.path(run_file));
  if (changes) changes(run.info);
  if (run.definitions != records::definitions_version) {
    log::warning({.file = source.path(run_file),
                  .problem = fmt::format("the run used definitions version {}; these reports use version {}",
                                         run.definitions, records::definitions_version)});
  }
  const std::filesystem::path log_path = source.path(log_file);
  Tally tally{run.info, listener};
  warn_of_gaps(tally_log(tally, run.info, run.record_counts, log_path), log_path);
  records::refuse_surplus(run, tally.record_counts(), log_path);
  const bool lost_records = mark_short_stages(run, tally.record_counts(), log_path);
  StoredRun stored{
      .sections = tally.sections(), .record_counts = tally.record_counts(), .lost_records = lost_records};
  stored.sections.server_metrics = read_server_metrics(source);
  stored.info = std::move(run.info);
  require_requests_in_window(stored, source);
  return stored;
}

bool rebuild(const RunFolder& source, const StoredRun& run, const RebuildOptions& options) {
  const std::filesystem::path log = source.path(log_file);
  const RunFolder target = prepare_target(source, options.out);
  if (target.folder() == source.folder() && has_better_reports(source, run)) {
    throw Error{Diagnostic{.file = log,
                           .problem = "has lost records, so the reports beside it are left as they are",
                           .hint = "restore the log, or report on what is left with --out DIR"}};
  }
  Publisher publisher{run.info, target};
  std::error_code ignored;
  if (target.folder() != source.folder() || !std::filesystem::exists(target.path(config_file), ignored)) {
    publisher.attempt([&] { target.save_config(run.info.config_yaml); });
  }
  publisher.attempt([&] { each_stage_part(run, log, [&](const Section& part) { publisher.save(part); }); });
  publisher.save_all(run.sections, log);
  publisher.attempt([&] {
    if (const auto sizing = read_sizing(source, run.info, run.sections))
      replace_file(target.path(page_file), html::run_page(run.info, run.sections, &*sizing));
  });
  const SavedRun results{run.info, run.sections, log, publisher};
  if (options.peer) {
    publisher.save_tool_files(results, options.tool_files);
    publisher.attempt([&] { publish_as(*options.peer, run, log, target, options.terminal); });
  } else {
    publisher.print_results(results, options.terminal, options.form, options.tool_files);
  }
  return !publisher.lost_output();
}

}  // namespace inferometer::report
