#include "cli/report_source.hpp"

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "report/figures_json.hpp"
#include "report/judgement.hpp"

namespace inferometer::cli {
namespace {

constexpr std::string_view source_file = "report_source.json";
constexpr int source_format_version = 1;

void note_source(const report::RunFolder& reports, const std::filesystem::path& source,
                 const ReportFlags& flags, const auto& write_more) {
  std::error_code ignored;
  const std::filesystem::path way = std::filesystem::relative(source, reports.folder(), ignored);
  const Arguments words = flags.words();
  if (way == "." && words.empty()) {
    forget_source(reports);
    return;
  }
  replace_file(reports.path(source_file), report::json_object([&](json::Writer& json) {
                 json.field("format_version", source_format_version);
                 json.field("folder", way.string());
                 report::write_list(json, "flags", words);
                 write_more(json);
               }));
}

}  // namespace

void note_source_of_run(const report::RunFolder& reports, const report::RunFolder& source,
                        const report::StoredRun& run, const ReportFlags& flags) {
  note_source(reports, source.folder(), flags, [&](json::Writer& json) {
    json.field("anchor_unix_ns", run.info.anchor.time_since_epoch().count());
    report::write_judgement(json, run.sections, report::read_sizing(source, run.info, run.sections));
  });
}

void note_source_of_study(const std::filesystem::path& reports, const std::filesystem::path& source,
                          const ReportFlags& flags) {
  note_source({reports, ""}, source, flags, [](json::Writer& /*json*/) {});
}

void forget_source(const report::RunFolder& reports) {
  std::error_code code;
  std::filesystem::remove(reports.path(source_file), code);
  if (code)
    throw Error{Diagnostic{.file = reports.path(source_file), .problem = "cannot remove: " + code.message()}};
}

}  // namespace inferometer::cli
