#include <filesystem>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"
#include "cli/commands.hpp"
#include "cli/python/commands.hpp"
#include "report/console.hpp"
#include "report/exports/frame.hpp"
#include "report/figures_json.hpp"
#include "report/html/page.hpp"
#include "report/rebuild.hpp"
#include "report/size_report.hpp"
#include "report/studies/files.hpp"
#include "report/studies/summary.hpp"
#include "study/gather.hpp"

namespace inferometer::cli {
namespace {

void print_reports(const std::string& results, const std::string& page, const std::string& text) {
  print(report::json_object([&](json::Writer& json) {
    json.key("results").raw(results);
    json.field("page", page);
    json.field("text", text);
  }));
}

void print_study_reports(const std::string& folder) {
  const report::StudyIndex index = report::read_study_index(folder);
  const report::StudyTable table = study::table_of_results(folder);
  print_reports(report::study_json(table, index), report::study_page(table, index.title, {}),
                report::study_text(table, folder, false, false));
}

void print_run_reports(const report::RunFolder& source) {
  const auto [info, sections, counts, lost_records] = report::read_run(source);
  std::optional<report::Sizing> sizing = report::read_sizing(source, info, sections);
  if (sizing) sizing->folder = source;
  print_reports(report::Publisher{info, source}.results_json(sections),
                report::html::run_page(info, sections, sizing ? &*sizing : nullptr),
                sizing ? report::size_text(*sizing, false, false)
                       : report::console_text(info, sections, source.folder(), false));
}

}  // namespace

int package_read_command(const Arguments& arguments) {
  if (arguments.size() != 2) throw UsageError{"only the Python package runs this command"};
  const std::string& what = arguments[0];
  const std::string& path = arguments[1];
  if (report::is_study(path)) {
    print_study_reports(path);
    return exit_ok;
  }
  const report::RunFolder source = report::find_runs(path).front();
  if (what == "reports") {
    print_run_reports(source);
  } else {
    OutputFile out{"/dev/stdout"};  // `print` would escape some of the bytes.
    what == "requests" ? report::write_requests_frame(source, out) : report::write_stages_frame(source, out);
  }
  return exit_ok;
}

}  // namespace inferometer::cli
