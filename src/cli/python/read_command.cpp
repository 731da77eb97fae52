#include <filesystem>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"
#include "cli/commands.hpp"
#include "cli/python/commands.hpp"
#include "cli/report_flags.hpp"
#include "report/console.hpp"
#include "report/exports/frame.hpp"
#include "report/figures_json.hpp"
#include "report/html/page.hpp"
#include "report/judgement.hpp"
#include "report/rebuild.hpp"
#include "report/size_report.hpp"
#include "report/studies/files.hpp"
#include "report/studies/summary.hpp"
#include "study/gather.hpp"

namespace inferometer::cli {
namespace {

void print_reports(const std::string& results, const std::string& page, const std::string& text,
                   const auto& write_more) {
  print(report::json_object([&](json::Writer& json) {
    json.key("results").raw(results);
    json.field("page", page);
    json.field("text", text);
    write_more(json);
  }));
}

void print_study_reports(const std::string& folder, const report::ReportChanges& changes) {
  report::StudyIndex index = report::read_study_index(folder);
  RunInfo asked;
  changes(asked);
  if (!asked.report.title.empty()) index.title = asked.report.title;
  const report::StudyTable table = study::table_of_results(folder, changes);
  print_reports(report::study_json(table, index), report::study_page(table, index.title, {}),
                report::study_text(table, folder, false, false), [](json::Writer& /*json*/) {});
}

void print_run_reports(const report::RunFolder& source, const report::ReportChanges& changes) {
  const report::StoredRun run = report::read_run(source, changes);
  std::optional<report::Sizing> sizing = report::read_sizing(source, run.info, run.sections);
  if (sizing) sizing->folder = source;
  print_reports(
      report::Publisher{run.info, source}.results_json(run.sections),
      report::html::run_page(run.info, run.sections, sizing ? &*sizing : nullptr),
      sizing ? report::size_text(*sizing, false, false)
             : report::console_text(run.info, run.sections, source.folder(), false),
      [&](json::Writer& json) { report::write_judgement(json, run.sections, sizing ? &*sizing : nullptr); });
}

}  // namespace

int package_read_command(const Arguments& arguments) {
  if (arguments.size() < 2) throw UsageError{"only the Python package runs this command"};
  const std::string& what = arguments[0];
  const std::string& path = arguments[1];
  ReportFlags flags;
  Options options{"report", ""};
  flags.add_to(options);
  if (!options.parse({arguments.begin() + 2, arguments.end()})) return exit_ok;
  flags.check();
  const report::ReportChanges changes = [&](RunInfo& info) { flags.apply(info); };
  if (report::is_study(path)) {
    print_study_reports(path, changes);
    return exit_ok;
  }
  const report::RunFolder source = report::find_runs(path).front();
  if (what == "reports") {
    print_run_reports(source, changes);
  } else {
    OutputFile out{"/dev/stdout"};  // `print` would escape some of the bytes.
    (what == "requests" ? report::write_requests_frame : report::write_stages_frame)(source, changes, out);
  }
  return exit_ok;
}

}  // namespace inferometer::cli
