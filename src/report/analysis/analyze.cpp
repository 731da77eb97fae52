#include "report/analysis/analyze.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "report/analysis/plots.hpp"
#include "report/figures_json.hpp"
#include "report/groupings.hpp"
#include "report/run_folder.hpp"

namespace inferometer::report {
namespace {

constexpr std::size_t max_report_bytes = std::size_t{64} << 20U;

// What precedes "stage_N_lifecycle_metrics.json", if that is how the name ends.
std::optional<std::string> prefix_of(std::string_view name) {
  constexpr std::string_view before = "stage_";
  constexpr std::string_view after = "_lifecycle_metrics.json";
  if (!name.ends_with(after)) return std::nullopt;
  name.remove_suffix(after.size());
  const std::string_view head = name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (head.size() == name.size() || !head.ends_with(before)) return std::nullopt;
  return std::string{head.substr(0, head.size() - before.size())};
}

// Whether it is a run's prefix and then, say, "adapter_alpha_".
bool names_a_part(const std::string& prefix, const std::vector<std::string>& names) {
  return std::ranges::any_of(groupings, [&](const Grouping& grouping) {
    const std::string mark = fmt::format("{}_", grouping.key);
    for (std::size_t at = prefix.find(mark); at != std::string::npos; at = prefix.find(mark, at + 1)) {
      const std::string run = prefix.substr(0, at);
      const auto of_run = [&](const std::string& name) {
        return prefix_of(name) == run || name == run + std::string{summary_file};
      };
      if (std::ranges::any_of(names, of_run)) return true;
    }
    return false;
  });
}

// By prefix. Never empty.
std::map<std::string, PlotLine> read_lines(const std::string& folder) {
  const std::vector<std::string> names = names_in(folder);
  std::map<std::string, PlotLine> lines;
  for (const std::string& name : names) {
    const auto prefix = prefix_of(name);
    if (!prefix || names_a_part(*prefix, names)) continue;
    const std::filesystem::path path = std::filesystem::path{folder} / name;
    try {
      const StagePoint point = parse_stage_point(read_file(path, max_report_bytes));
      lines[*prefix].push_back(point);
    } catch (const Error& error) {
      log::warning(
          {.file = path, .problem = "left out of the charts: " + error.diagnostics().front().problem});
    }
  }
  if (lines.empty()) {
    throw Error{
        Diagnostic{.file = folder,
                   .problem = "holds no usable stage_N_lifecycle_metrics.json",
                   .hint = "name a folder of reports, from a run with report.request_lifecycle.per_stage"}};
  }
  return lines;
}

void save(const std::filesystem::path& path, std::string_view content) {
  replace_file(path, content);
  print(printable(path.string()) + '\n');
}

void draw(std::span<const PlotLine> lines, bool legend, const RunFolder& target) {
  constexpr const char* hint = "install gnuplot (Debian: gnuplot-nox), or open a run's report.html";
  const std::vector<Plot> plots = plots_of(lines, legend);
  if (plots.empty())
    log::warning({.file = target.folder(), .problem = "its stages have no results to chart"});
  for (const Plot& plot : plots) {
    const MemoryFile script;
    OutputFile{script.path()}.write(plot.script);
    const ProgramResult result = run_program({"gnuplot", "--default-settings"}, script);
    if (!result.not_started.empty())
      throw Error{"PNG charts need the gnuplot program, which " + result.not_started, hint};
    if (!result.succeeded || !result.output.starts_with("\x89PNG"))
      throw Error{fmt::format("gnuplot could not draw {}: {}", plot.file, result.messages), hint};
    save(target.path(plot.file), result.output);
  }
}

std::string legend_json(const std::vector<std::string>& sources) {
  return json_object([&](json::Writer& json) {
    for (std::size_t i = 0; i < sources.size(); ++i) json.field(fmt::format("Report {}", i + 1), sources[i]);
  });
}

}  // namespace

void analyze(const std::vector<std::string>& folders, const std::optional<std::string>& unified) {
  std::vector<Diagnostic> problems;
  std::vector<PlotLine> all;
  std::vector<std::string> sources;
  for (const std::string& folder : folders) {
    std::map<std::string, PlotLine> lines;
    try {
      lines = read_lines(folder);
    } catch (const Error& error) {
      problems.push_back(error.diagnostics().front());
    }
    for (const auto& [prefix, line] : lines) {
      const RunFolder run{folder, prefix};
      draw({&line, 1}, false, run);
      all.push_back(line);
      sources.push_back(prefix.empty() ? folder : run.path("*").string());
    }
  }
  if (unified && !all.empty()) {
    const RunFolder target{*unified, ""};
    target.create();
    draw(all, true, target);
    save(target.path("analyzed_reports_legend.json"), legend_json(sources));
  }
  if (!problems.empty()) throw Error{problems};
}

}  // namespace inferometer::report
