#include "cli/study_command.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/caller.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/word_list.hpp"
#include "cli/config_options.hpp"
#include "cli/report_source.hpp"
#include "report/studies/summary.hpp"
#include "study/grid/resume.hpp"
#include "study/grid/runner.hpp"
#include "study/grid/server_keeper.hpp"

namespace inferometer::cli {
namespace {

// What the command line says of a study, over what a file does.
struct StudyFlags {
  std::vector<config::Varied> grid;
  std::optional<std::int64_t> repeat;
  std::optional<bool> searches;
  Arguments command;

  void add_to(Options& options) {
    options.add(
        "--vary", "KEY=A,B,C",
        "Try each value of a flag or a key; repeat it for a grid. Values with commas go in a JSON list.",
        [this](const std::string& text) { grid.push_back(config::parse_varied(text)); });
    options.add("--repeat", "N", "Run each point N times, in turn with the others.",
                [this](const std::string& text) { repeat = flags::parse_whole_number(text, 1, 100); });
    options.add_switch("--search", "Make each point a search; study.search has its limits.",
                       [this](bool is_on) { searches = is_on; });
  }

  config::Study over(config::Study study) const {
    std::erase_if(study.grid, [&](const config::Varied& own) {
      return std::ranges::count(grid, own.key, &config::Varied::key) > 0;
    });
    study.grid.insert(study.grid.end(), grid.begin(), grid.end());
    if (repeat) study.repeat = static_cast<std::size_t>(*repeat);
    study.searches = searches.value_or(study.searches);
    if (!command.empty()) study.command = command;
    return study;
  }
};

int exit_code_of(const report::StudyTable& table, bool strict) {
  const bool failed = table.count(report::Standing::failed) > 0 ||
                      (!table.targets.empty() && !table.meets_targets()) ||
                      (strict && table.count(report::Standing::invalid) > 0);
  return console::exit_code(failed ? run::Outcome::gate_failed : run::Outcome::passed);
}

}  // namespace

void print_study(const report::StudyTable& table, const std::filesystem::path& folder, report::Form form) {
  print(form == report::Form::json
            ? read_file(folder / report::study_file, SIZE_MAX / 2)
            : report::study_text(table, folder, console::has_colour(), form == report::Form::full));
}

int study_command(const Arguments& arguments) {
  ConfigOptions options{
      "study",
      "Runs every combination of the values that vary, and charts them. The same command resumes a "
      "study. Words after `--` start the server; `{KEY}` in them becomes a varied value."};
  const auto separator = std::ranges::find(arguments, "--");
  StudyFlags flags;
  if (separator != arguments.end()) flags.command.assign(separator + 1, arguments.end());
  flags.add_to(options);
  options.add_fleet_flags();
  bool dry_run = false;
  options.add_switch("--dry-run", "Show the plan and its length, and run nothing.", dry_run);
  report::Form form{};
  add_form_flags(options, form);
  if (!options.read({arguments.begin(), separator})) return exit_ok;
  const config::Sources& sources = options.sources();
  const std::optional<config::Study> written = config::read_study(sources);
  if (!written && flags.grid.empty() && !flags.repeat && flags.command.empty())
    throw UsageError{"a study needs something to vary or to repeat",
                     "such as --vary concurrency=1,4,16 --repeat 3"};

  study::Design design = study::design_study(sources, flags.over(written.value_or(config::Study{})));
  if (design.must_be_new && !dry_run) design.folder = study::create_unused_folder(design.folder);
  const Descriptor claim = dry_run ? Descriptor{} : study::claim_study_folder(design.folder);
  study::resume(design);
  const std::string plan = study::describe_plan(design);
  if (dry_run) {
    print(plan);
    return exit_ok;
  }
  for (const std::string_view line : items_of(plan, '\n')) log::info(line);
  console::catch_stop_signals();
  caller::tell("study", design.folder.string());
  for (const report::StudyPoint& point : design.index.points) {
    for (const report::StudyRun& run : point.runs) {
      if (run.state == report::RunState::finished) caller::tell("resumed", point.folder);
    }
  }
  forget_source({design.folder, ""});
  console::Console console{form};
  const report::StudyTable table = study::run_study(design, console, console::stop_token());
  print_study(table, design.folder, form);
  if (table.count(report::Standing::failed) > 0 || console::stop_signal() != 0)
    log::info("To run what failed or is left, repeat the command with --out " + design.folder.string());
  return exit_code_of(table, sources.refuse_unknown_keys);
}

int keep_server_command(const Arguments& arguments) { return study::keep_server(arguments); }

}  // namespace inferometer::cli
