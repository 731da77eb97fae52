
#include "base/error.hpp"
#include "base/file.hpp"
#include "cli/commands.hpp"
#include "report/compare/comparison.hpp"
#include "study/compared_run.hpp"

namespace inferometer::cli {

int compare_command(const Arguments& arguments) {
  std::string base;
  std::string next;
  std::string format = "text";
  bool markdown = false;
  bool json = false;
  double tolerance = 0.05;
  Options options{"compare", "Gives each change between two runs, and exits with 3 unless NEW passes."};
  options.add("base", "BASE", "A run's folder, or a result file of another benchmark.", base).is_required =
      true;
  options.add("new", "NEW", "The run to hold against it.", next).is_required = true;
  options.add("--tolerance", "SHARE", "A change up to this is no regression. Default: 5%.",
              [&](const std::string& value) { tolerance = expr::parse_share(value); });
  options.add("--format", "text|markdown|json", "How to print the changes.", format);
  options.add_switch("--markdown", "Short for --format markdown.", markdown);
  options.add_switch("--json", "Short for --format json.", json);
  if (!options.parse(arguments)) return exit_ok;
  if (format != "text" && format != "markdown" && format != "json")
    throw UsageError{"--format must be text, markdown or json"};
  json = json || format == "json";
  markdown = markdown || format == "markdown";
  if (markdown && json) throw UsageError{"compare prints Markdown or JSON, not both"};

  const report::Side before = study::read_compared_run(base);
  const report::Comparison comparison = report::compare(before, study::read_compared_run(next), tolerance);
  if (markdown) {
    print(report::comparison_markdown(comparison));
  } else if (json) {
    print(report::comparison_json(comparison));
  } else {
    print(report::comparison_text(comparison, console::has_colour()));
  }
  if (comparison.inconclusive()) return exit_error;
  return comparison.passed() ? exit_ok : exit_gate_failed;
}

}  // namespace inferometer::cli
