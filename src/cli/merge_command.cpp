
#include "cli/commands.hpp"
#include "shards/merge.hpp"

namespace inferometer::cli {

int merge_command(const Arguments& arguments) {
  std::vector<std::string> folders;
  std::string out;
  bool lenient = false;
  Options options{"merge",
                  "Joins the records of a run's shards into the reports that one process would leave."};
  options.add("folder", "DIR", "A shard's folder, or the folder that holds them.", folders).is_required =
      true;
  options.add("--out", "DIR", "Where to write the merged run.", out).is_required = true;
  options.add_switch("--no-strict", "Let an invalid run exit with 0.", lenient);
  report::Form form{};
  add_form_flags(options, form);
  if (!options.parse(arguments)) return exit_ok;
  if (out.empty()) throw UsageError{"--out is empty", "name a folder"};

  const std::vector<shards::Part> parts = shards::find_parts(folders);
  const shards::Merged merged = shards::merge(parts, {out, parts.front().folder.prefix()},
                                              report::printer(console::is_terminal(), form));
  return console::exit_code(run::judge(merged.outcome, /*had_error=*/false, merged.failed_gate, !lenient));
}

}  // namespace inferometer::cli
