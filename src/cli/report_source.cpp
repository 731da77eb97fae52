#include "cli/report_source.hpp"

#include <optional>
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

std::string way_to(const std::filesystem::path& source, const report::RunFolder& reports) {
  std::error_code ignored;
  return std::filesystem::relative(source, reports.folder(), ignored);
}

void save_source(const report::RunFolder& reports, const std::string& way, const Arguments& flags,
                 const auto& write_more) {
  replace_file(reports.path(source_file), report::json_object([&](json::Writer& json) {
                 json.field("format_version", source_format_version);
                 json.field("folder", way);
                 report::write_list(json, "flags", flags);
                 write_more(json);
               }));
}

auto run_members(const RunInfo& info, const report::RunSections& sections, const report::Sizing* sizing) {
  return [&info, &sections, sizing](json::Writer& json) {
    json.field("anchor_unix_ns", info.anchor.time_since_epoch().count());
    report::write_judgement(json, sections, sizing);
  };
}

}  // namespace

void note_source_of_run(const report::RunFolder& reports, const report::RunFolder& source,
                        const report::StoredRun& run, const ReportFlags& flags) {
  const std::string way = way_to(source.folder(), reports);
  const std::optional<report::Sizing> sizing = report::read_sizing(source, run.info, run.sections);
  if (way == "." && flags.words().empty() && !sizing) {
    forget_source(reports);
  } else {
    save_source(reports, way, flags.words(),
                run_members(run.info, run.sections, sizing ? &*sizing : nullptr));
  }
}

void note_source_of_sizing(const report::Sizing& sizing) {
  if (sizing.folder) save_source(*sizing.folder, ".", {}, run_members(sizing.info, sizing.sections, &sizing));
}

void note_source_of_study(const report::RunFolder& reports, const std::filesystem::path& source,
                          const ReportFlags& flags) {
  const std::string way = way_to(source, reports);
  if (way == "." && flags.words().empty()) {
    forget_source(reports);
  } else {
    save_source(reports, way, flags.words(), [](json::Writer& /*json*/) {});
  }
}

void forget_source(const report::RunFolder& reports) {
  std::error_code code;
  std::filesystem::remove(reports.path(source_file), code);
  if (code)
    throw Error{Diagnostic{.file = reports.path(source_file), .problem = "cannot remove: " + code.message()}};
}

}  // namespace inferometer::cli
