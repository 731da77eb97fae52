#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "cli/commands.hpp"
#include "report/compare/comparison.hpp"
#include "study/contenders.hpp"

namespace inferometer::cli {
namespace {

// In the spelling of the results.
std::string compared_name(std::string_view name) {
  if (name == "accuracy" || name.starts_with("accuracy.")) return std::string{name};
  for (const expr::Figure& figure : metrics::headline_figures()) {
    if (std::ranges::count(items_of(row_of(figure.metric).names), name) > 0)
      return std::string{name_of(figure.metric)};
  }
  const expr::Figure figure = expr::parse_figure(name);
  if (std::ranges::count(metrics::headline_figures(), figure) == 0)
    throw Error{fmt::format("{} is not compared", expr::figure_name(figure)), "name one that the table has"};
  return expr::figure_name(figure);
}

void add_tolerances(metrics::Tolerances& tolerances, const std::string& list) {
  for (const std::string_view item : items_of(list.empty() ? " " : std::string_view{list}, ',')) {
    const std::size_t equals = item.find('=');
    if (equals == npos) {
      tolerances.usual = expr::parse_share(trim(item));
    } else {
      tolerances.named[compared_name(trim(item.substr(0, equals)))] =
          expr::parse_share(trim(item.substr(equals + 1)));
    }
  }
}

// A slip of the hand must not cost a result.
void check_junit_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) || std::filesystem::is_empty(path, ignored)) return;
  std::string start(4096, ' ');
  InputFile{path}.read(start.data(), start.size());
  std::string_view rest = trim(start);
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  while ((rest.starts_with("<?") || rest.starts_with("<!--")) && rest.find('>') != npos)
    rest = trim(rest.substr(rest.find('>') + 1));
  if (rest.starts_with("<testsuite")) return;
  throw UsageError{Diagnostic{.file = path,
                              .problem = "is no JUnit file, so --junit does not replace it",
                              .hint = "name a new file, such as gate.xml"}};
}

void add_to_job_summary(const report::Comparison& comparison) {
  const std::string path = first_variable({"GITHUB_STEP_SUMMARY"});
  if (path.empty()) return;
  std::ofstream summary{path, std::ios::app};
  summary << '\n' << report::comparison_markdown(comparison) << std::flush;
  if (!summary) log::warning({.file = path, .problem = "cannot add to the job's summary"});
}

}  // namespace

int compare_command(const Arguments& arguments) {
  Arguments sides;
  Arguments base;
  Arguments next;
  std::string format = "text";
  std::string junit_file;
  bool markdown = false;
  bool json = false;
  bool job_summary = true;
  metrics::Tolerances tolerances;
  Options options{
      "compare",
      "Gives each change from BASE to NEW, and exits with 3 unless NEW passes. With several runs on a "
      "side, it goes by the spread between them."};
  const auto add_side = [&](const std::string& path) { sides.push_back(path); };
  options.add("base", "BASE",
              "A run, a folder of runs, a study, or another benchmark's results. `STUDY:CASE` or "
              "`STUDY:KEY=VALUE` is a "
              "part of a study.",
              add_side);
  options.add("new", "NEW", "The same, to hold against it.", add_side);
  options.add("--base", "PATH", "Several runs, in place of BASE.", base);
  options.add("--new", "PATH", "Several runs, in place of NEW.", next);
  options.add(
      "--tolerance", "[METRIC=]SHARE",
      "A change up to this is no regression. Default: 5%. Takes a list, such as `3%,ttft=10%,ttft.p99=25%`.",
      [&](const std::string& list) { add_tolerances(tolerances, list); });
  options.add("--format", "text|markdown|json|junit", "How to print the changes.", format);
  options.add_switch("--markdown", "Short for --format markdown.", markdown);
  options.add_switch("--json", "Short for --format json.", json);
  options.add("--junit", "FILE", "Also write the changes there, as JUnit XML.", junit_file);
  options.add_switch("--no-job-summary", "Add nothing to the file that `GITHUB_STEP_SUMMARY` names.",
                     [&](bool is_off) { job_summary = !is_off; });
  if (!options.parse(arguments)) return exit_ok;
  for (Arguments* side : {&base, &next}) {
    if (!side->empty() || sides.empty()) continue;
    *side = {sides.front()};
    sides.erase(sides.begin());
  }
  if (base.empty() || next.empty() || !sides.empty())
    throw UsageError{"compare needs BASE and NEW",
                     "for several runs on a side, write --base A B C --new D E F"};
  if (format != "text" && format != "markdown" && format != "json" && format != "junit")
    throw UsageError{"--format must be text, markdown, json or junit"};
  json = json || format == "json";
  markdown = markdown || format == "markdown";
  if (markdown && json) throw UsageError{"compare prints Markdown or JSON, not both"};
  if ((markdown || json) && format == "junit")
    throw UsageError{"compare prints one format", "add --junit FILE to another"};
  check_junit_file(junit_file);

  const auto [before, after] = study::read_contenders(base, next);
  const report::Comparison comparison = report::compare(before, after, tolerances);
  if (markdown) {
    print(report::comparison_markdown(comparison));
  } else if (json) {
    print(report::comparison_json(comparison));
  } else if (format == "junit") {
    print(report::comparison_junit(comparison));
  } else {
    print(report::comparison_text(comparison, console::has_colour()));
  }
  if (!junit_file.empty()) {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path{junit_file}.parent_path(), ignored);
    OutputFile{junit_file}.write(report::comparison_junit(comparison));
  }
  // Whoever asks for Markdown may be sending it there already.
  if (job_summary && !markdown) add_to_job_summary(comparison);
  if (comparison.inconclusive()) return exit_error;
  return comparison.passed() ? exit_ok : exit_gate_failed;
}

}  // namespace inferometer::cli
