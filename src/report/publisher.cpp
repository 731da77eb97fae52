#include "report/publisher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "json/value.hpp"
#include "report/accuracy/files.hpp"
#include "report/console.hpp"
#include "report/exports/csv.hpp"
#include "report/html/page.hpp"
#include "report/lifecycle_file.hpp"
#include "report/per_request_file.hpp"
#include "report/pipeline_files/pipeline_files.hpp"
#include "report/search_report.hpp"
#include "report/server_metrics.hpp"
#include "report/sessions/files.hpp"

namespace inferometer::report {
namespace {

std::string file_of(const RunInfo& info, const Section& section) {
  if (!section.part) return section.stage ? stage_file(*section.stage) : std::string{summary_file};
  const Grouping& grouping = groupings[section.part->grouping];
  return fmt::format("{}_{}_{}", grouping.key, grouping.file_name(info, section.part->name),
                     section.stage ? stage_file(*section.stage) : "lifecycle_metrics.json");
}

std::string marked(std::optional<std::uint32_t> stage, const std::string& json) {
  const std::string name = stage ? fmt::format("STAGE_{}", *stage) : "SUMMARY";
  return fmt::format("=== START_{0} ===\n{1}=== END_{0} ===\n", name, json);
}

}  // namespace

bool colour_allowed() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment.
    return std::string_view{value ? value : ""};
  };
  return variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

Presenter printer(bool terminal, Form form) {
  return [=](const SavedRun& results) { results.publisher.print_results(results, terminal, form); };
}

bool Publisher::attempt(const std::function<void()>& write) {
  try {
    write();
    return true;
  } catch (const Error& error) {
    lost_output_ = true;
    if (logged_.insert(error.what()).second) log::error(error.diagnostics().front());
    return false;
  }
}

void Publisher::save(const Section& section) {
  if (folder_ && info_.report.csv && section.stage && section.part)
    append_csv_row(stage_part_rows_, info_, section);
  if (!folder_ || !wanted(section)) return;
  const std::string name = file_of(info_, section);
  const bool is_saved = attempt([&] { replace_file(folder_->path(name), lifecycle_json(info_, section)); });
  if (is_saved && section.stage && !section.part) saved_stages_.insert(*section.stage);
}

void Publisher::save(const SessionSection& section) {
  if (!folder_ || !wanted(section)) return;
  attempt([&] { replace_file(folder_->path(session_file(section)), session_json(info_, section)); });
}

void Publisher::save_all(const RunSections& sections, const std::optional<std::filesystem::path>& log) {
  if (!folder_) return;
  save(sections.summary);
  for (const Section& stage : sections.stages) {
    if (!saved_stages_.contains(*stage.stage)) save(stage);
  }
  for (const Section& part : sections.parts) save(part);
  if (sections.sessions) {
    save(sections.sessions->summary);
    for (const SessionSection& stage : sections.sessions->stages) save(stage);
    if (log && info_.report.sessions.per_session)
      attempt([&] { write_per_session_file(info_, *log, folder_->path(per_session_file)); });
  }
  // The servers' figures are of whole stages, so a window's tokens do not go with them.
  const RunSections* tokens = info_.report.window ? nullptr : &sections;
  if (sections.server_metrics)
    attempt([&] { save_server_metrics(*folder_, *sections.server_metrics, tokens); });
  if (sections.search)
    attempt([&] { replace_file(folder_->path(search_file), search_json(info_, sections)); });
  if (log && info_.report.per_request) {
    attempt([&] { write_per_request_file(info_, *log, folder_->path(per_request_file)); });
  }
  if (info_.report.csv) {
    attempt(
        [&] { replace_file(folder_->path(stages_csv_file), stages_csv(info_, sections, stage_part_rows_)); });
    if (log) attempt([&] { write_requests_csv(info_, *log, folder_->path(requests_csv_file)); });
  }
  if (!sections.accuracy.empty()) {
    attempt(
        [&] { replace_file(folder_->path_in_subfolder(accuracy_file), accuracy_json(sections.accuracy)); });
    if (log && info_.accuracy)
      attempt([&] { write_replies_file(info_, *log, folder_->path_in_subfolder(replies_file)); });
  }
  if (serves_pipelines(sections)) attempt([&] { save_pipeline_files(sections); });
  attempt([&] { replace_file(folder_->path(page_file), html::run_page(info_, sections)); });
}

bool Publisher::serves_pipelines(const RunSections& sections) const {
  return !sections.search && !info_.report.tool && !info_.report.omits_log_blocks;
}

void Publisher::save_pipeline_files(const RunSections& sections) {
  const auto content = [&](const Section& section) {
    return json::parse(lifecycle_json(info_, section), {.as_written = true});
  };
  Validation validation;
  if (wanted(sections.summary)) validation.add_summary(std::string{summary_file}, content(sections.summary));
  for (const Section& stage : sections.stages) {
    replace_file(folder_->path(partial_report_file(*stage.stage)), partial_report_yaml(info_, stage));
    if (wanted(stage)) validation.add_stage(stage_file(*stage.stage), content(stage));
  }
  const std::filesystem::path target = folder_->path(validation_file);
  if (std::error_code ignored; std::filesystem::exists(target, ignored) && !holds_findings(target)) {
    log::warning({.file = target, .problem = "is not a run's, so it is left as it is"});
    return;
  }
  const bool has_every_stage = info_.report.per_stage && !info_.report.window && !has_only_accuracy(info_);
  replace_file(target, validation.json(has_every_stage ? info_.load.stages.size() : 0));
}

std::string Publisher::save_tool_files(const SavedRun& results, ToolFiles write) {
  std::string text;
  if (write && folder_ && results.log && !info_.report.window)
    attempt([&] { text = write(results, *folder_); });
  return text;
}

void Publisher::print_results(const SavedRun& results, bool terminal, Form form, ToolFiles write) {
  const std::string of_tool = save_tool_files(results, write);
  const RunSections& sections = results.sections;
  if (form == Form::json) {
    attempt([&] { print(results_json(sections)); });
    return;
  }
  // The screen breaks a long path over lines, from which nobody could copy it.
  if (const std::string files = describe_files(); files.size() > entry_width)
    log::info("The reports are in " + files);
  const bool has_blocks = !terminal && write == nullptr && serves_pipelines(sections);
  const auto tool_lines = static_cast<std::size_t>(std::ranges::count(of_tool, '\n'));
  const auto height = form == Form::full ? std::nullopt : std::optional{screen_height - tool_lines};
  attempt([&] {
    if (has_blocks) print_marked_blocks(sections);
    print(console_text(info_, sections, describe_files(), terminal && colour_allowed(), height) + of_tool);
  });
}

// The summary's file, with the others as members.
std::string Publisher::results_json(const RunSections& sections) const {
  const auto parsed = [](const std::string& text) { return json::parse(text, {.as_written = true}); };
  json::Value all = parsed(lifecycle_json(info_, sections.summary));
  json::Value stages = json::list();
  for (const Section& stage : sections.stages) {
    json::Value one = parsed(lifecycle_json(info_, stage));
    one.put("stage", json::integer(*stage.stage));
    stages.add(std::move(one));
  }
  all.put("stages", std::move(stages));
  if (sections.sessions) all.put("sessions", parsed(session_json(info_, sections.sessions->summary)));
  if (!sections.accuracy.empty()) all.put("accuracy", parsed(accuracy_json(sections.accuracy)));
  if (sections.search) all.put("search", parsed(search_json(info_, sections)));
  all.put("folder", folder_ ? json::text(folder_->folder()) : json::Value{});
  return all.json() + '\n';
}

bool Publisher::wanted(const Section& section) const {
  const ReportPlan& plan = info_.report;
  const GroupReports switches = section.part ? plan.*groupings[section.part->grouping].switches
                                             : GroupReports{plan.summary, plan.per_stage};
  return section.figures.requests() > 0 && (section.stage ? switches.per_stage : switches.summary);
}

bool Publisher::wanted(const SessionSection& section) const {
  return section.stage ? info_.report.sessions.per_stage : info_.report.sessions.summary;
}

// Scripts read these from inference-perf's logs.
void Publisher::print_marked_blocks(const RunSections& sections) const {
  const auto add = [&](const Section& section) {
    if (wanted(section)) print(marked(section.stage, lifecycle_json(info_, section)));
  };
  add(sections.summary);
  for (const Section& stage : sections.stages) add(stage);
  for (const Section& stage : sections.stages) {
    print(fmt::format("=== START_PARTIAL_BR_V0_2_STAGE_{0} ===\n{1}=== END_PARTIAL_BR_V0_2_STAGE_{0} ===\n",
                      *stage.stage, partial_report_yaml(info_, stage)));
  }
  // It has no such blocks for other loads, where a script would take one for the stage's own.
  if (!sections.sessions || info_.load.type != LoadType::trace_session_replay) return;
  for (const SessionSection& stage : sections.sessions->stages) {
    if (wanted(stage)) print(marked(stage.stage, session_json(info_, stage)));
  }
}

std::string Publisher::describe_files() const {
  if (!folder_) return "not saved";
  const std::string where = folder_->prefix().empty() ? folder_->folder() : folder_->path("*");
  return lost_output_ ? where + " (incomplete: a write failed)" : where;
}

}  // namespace inferometer::report
