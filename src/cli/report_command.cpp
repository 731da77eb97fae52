#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/report_flags.hpp"
#include "cli/report_source.hpp"
#include "cli/study_command.hpp"
#include "compat/tools.hpp"
#include "report/rebuild.hpp"
#include "report/results/result_report.hpp"
#include "study/gather.hpp"

namespace inferometer::cli {
namespace {

metrics::Peer parse_peer(const std::string& name) {
  if (const auto peer = from_name<metrics::Peer>(lower_case(name))) return *peer;
  throw Error{
      fmt::format("\"{}\" is not vllm, sglang, inferencex, guidellm, aiperf or mlperf", excerpt(name, 40))};
}

int rebuild_each(const std::string& folder, const ReportFlags& flags, const report::RebuildOptions& asked) {
  bool written = true;
  bool passed = true;
  for (const report::RunFolder& source : report::find_runs(folder)) {
    report::RebuildOptions options = asked;
    // Or the run's own files would be a mix of the window's stages and the others.
    if (const auto window = flags.window_name()) {
      std::error_code missing;
      if (options.out.empty() || std::filesystem::equivalent(options.out, source.folder(), missing))
        options.out = source.folder() / *window;
    }
    const report::StoredRun run = report::read_run(source, [&](RunInfo& info) { flags.apply(info); });
    options.tool_files = compat::files_of(run.info.report);
    written = report::rebuild(source, run, options) && written;
    note_source_of_run(options.out.empty() ? source : report::RunFolder{options.out, source.prefix()}, source,
                       run, flags);
    passed = passed && !report::missed_target(run.sections);
  }
  if (!written) return exit_error;
  return passed || !flags.has_targets() ? exit_ok : exit_gate_failed;
}

int report_as_study(const std::vector<std::string>& paths, const ReportFlags& flags,
                    const report::RebuildOptions& asked) {
  if (flags.is_for_one_run() || asked.peer) throw UsageError{"--csv and --as take one run at a time"};
  const report::StudyTable table =
      study::report_together(paths, [&](RunInfo& info) { flags.apply(info); }, asked.out);
  const std::filesystem::path folder = asked.out.empty() ? paths.front() : asked.out;
  if (paths.size() == 1 && report::is_study(paths.front())) {
    note_source_of_study({folder, ""}, paths.front(), flags);
  } else {
    forget_source({folder, ""});
  }
  // A script that draws several runs together reads the page's path.
  if (paths.size() > 1 && !asked.terminal && !flags.has_targets() && asked.form == report::Form::screen) {
    print(printable((folder / report::page_file).string()) + '\n');
  } else {
    print_study(table, folder, asked.form);
  }
  return flags.has_targets() && !table.meets_targets() ? exit_gate_failed : exit_ok;
}

int report_foreign(const std::string& path, const ReportFlags& flags, const report::RebuildOptions& asked) {
  const std::vector<report::FileResult> results = report::read_results(path);
  if (results.size() > 1 && (!asked.out.empty() || flags.has_targets()))
    return report_as_study({path}, flags, asked);
  if (flags.needs_records() || asked.peer || asked.form == report::Form::json) {
    throw UsageError{
        "--json, --csv, --as, --slo, --goodput, --percentiles, --from and --to need the records of "
        "an inferometer run, which another tool's results lack"};
  }
  RunInfo described;
  flags.apply(described);
  report::report_results(
      path, results, described.report, asked,
      results.size() > 1 ? study::page_of_results(path, [&](RunInfo& info) { flags.apply(info); }) : "");
  return exit_ok;
}

}  // namespace

int report_command(const Arguments& arguments) {
  std::vector<std::string> folders;
  report::RebuildOptions asked{.terminal = console::is_terminal()};
  ReportFlags flags;
  Options options{"report",
                  "Rebuilds a run's reports from its records, and prints its results. Given a study, or "
                  "several runs or result files, "
                  "makes a study's page and tables of them."};
  options
      .add("folder", "DIR",
           "A run's folder or run.json, a study, a folder of runs, or another benchmark's results.", folders)
      .is_required = true;
  options.add("--out", "DIR", "Where to write the reports (default: the run's folder).", asked.out);
  flags.add_to(options);
  add_form_flags(options, asked.form);
  options.add("--as", "vllm|sglang|inferencex|guidellm|aiperf|mlperf", "Use that tool's definitions.",
              [&](const std::string& name) { asked.peer = parse_peer(name); });
  if (!options.parse(arguments)) return exit_ok;
  flags.check();
  if (asked.peer && asked.form == report::Form::json)
    throw UsageError{"--json uses inferometer's definitions, so it cannot go with --as",
                     "read the files that --as saves"};
  if (asked.peer && flags.has_targets())
    throw UsageError{"--slo uses inferometer's definitions, so it cannot go with --as"};
  const std::string& first = folders.front();
  if (folders.size() > 1 || report::is_study(first)) return report_as_study(folders, flags, asked);
  if (report::is_foreign(first)) return report_foreign(first, flags, asked);
  return study::runs_within(first).empty() ? rebuild_each(first, flags, asked)
                                           : report_as_study(folders, flags, asked);
}

}  // namespace inferometer::cli
