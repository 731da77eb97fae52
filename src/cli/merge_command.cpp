#include <unistd.h>

#include "cli/commands.hpp"
#include "shards/merge.hpp"

namespace inferometer::cli {

int merge_command(const Arguments& arguments) {
  std::vector<std::string> folders;
  std::string out;
  bool lenient = false;
  Options options{"merge",
                  "Joins the records of a run's shards into the reports that one process would leave."};
  options.add("folder", "DIR", "A shard's folder, or the folder that holds them", folders);
  options.add("--out", "DIR", "Where to write the merged run", out);
  options.add_switch("--no-strict", "Let an invalid run exit with 0", lenient);
  options.require("folder");
  options.require("--out");
  if (!options.parse(arguments)) return exit_ok;
  if (out.empty()) throw UsageError{"--out is empty", "name a folder"};

  const std::vector<shards::Part> parts = shards::find_parts(folders);
  const shards::Merged merged =
      shards::merge(parts, {out, parts.front().folder.prefix()}, ::isatty(STDOUT_FILENO) == 1);
  if (merged.outcome.lost_output) return exit_error;
  if (merged.outcome.successes == 0) return exit_nothing_succeeded;
  return merged.failed_gate || (merged.outcome.invalid && !lenient) ? exit_gate_failed : exit_ok;
}

}  // namespace inferometer::cli
