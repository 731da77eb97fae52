#include <fmt/core.h>

#include <filesystem>
#include <optional>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/report_flags.hpp"
#include "records/run_file.hpp"
#include "report/publisher.hpp"
#include "report/server_metrics.hpp"
#include "report/tail/perfetto.hpp"
#include "report/tail/tails.hpp"

namespace inferometer::cli {
namespace {

report::RunFolder only_run_in(const std::string& folder) {
  const std::vector<report::RunFolder> runs = report::find_runs(folder);
  if (runs.size() == 1) return runs.front();
  throw UsageError{fmt::format("{} holds {} runs", folder, runs.size()),
                   fmt::format("name one, such as {}", runs.front().path(report::run_file).string())};
}

// An earlier trace may be replaced, and nothing else.
void refuse_to_replace(const std::filesystem::path& trace) {
  std::error_code ignored;
  if (!std::filesystem::exists(trace, ignored)) return;
  constexpr std::string_view opening = R"({"traceEvents":)";
  std::string start(opening.size(), '\0');
  if (std::filesystem::is_regular_file(trace, ignored))
    start.resize(InputFile{trace}.read(start.data(), start.size()));
  if (!start.empty() && start != opening)
    throw UsageError{fmt::format("--perfetto: {} exists, and is not a trace", trace.string()),
                     "name a new file"};
}

}  // namespace

int explain_command(const Arguments& arguments) {
  std::string folder;
  std::string trace;
  std::optional<std::uint32_t> stage;
  std::int64_t slowest = metrics::tail::Slowest::usual_count;
  bool as_json = false;
  ReportFlags window;
  Options options{"explain",
                  "Says what a run's slowest requests have in common, and lists them with their ids."};
  options.add("folder", "DIR", "A run's folder, or its run.json.", folder).is_required = true;
  options.add("--stage", "N", "Only this stage, from 0.", [&](const std::string& number) {
    stage = static_cast<std::uint32_t>(flags::parse_whole_number(number, 0, UINT32_MAX));
  });
  window.add_window_to(options);
  options.add("--slowest", "How many requests to list.", slowest, 0, 1000);
  options.add("--perfetto", "FILE", "Also write the requests as a trace, for ui.perfetto.dev.", trace);
  options.add_switch("--json", "Print the findings as one JSON object.", as_json);
  if (!options.parse(arguments)) return exit_ok;
  window.check();
  if (!trace.empty()) refuse_to_replace(trace);

  const report::RunFolder source = only_run_in(folder);
  records::RunFile run = records::read_run_file(source.path(report::run_file));
  window.apply(run.info);
  const RunInfo& info = run.info;
  if (stage >= info.load.stages.size())
    throw UsageError{fmt::format("--stage: the run has {}", count_of(info.load.stages.size(), "stage")),
                     "they count from 0"};
  const std::optional<ServerMetrics> server = report::read_server_metrics(source);
  const report::RunTails tails =
      report::read_tails(source, info, run.record_counts, stage, static_cast<std::size_t>(slowest));
  if (tails.stages.empty()) {
    throw Error{Diagnostic{
        .file = folder,
        .problem = info.report.window ? "no request ended in that window" : "has no measured request"}};
  }
  print(as_json
            ? report::tails_json(info, tails, server)
            : report::tails_text(info, tails, server, console::is_terminal() && report::colour_allowed()));
  if (trace.empty()) return exit_ok;
  report::write_perfetto_trace(info, source.path(report::log_file), server, stage, trace);
  log::info(fmt::format("The trace is in {}", trace));
  return exit_ok;
}

}  // namespace inferometer::cli
