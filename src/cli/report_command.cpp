#include <unistd.h>

#include "cli/commands.hpp"
#include "report/rebuild.hpp"

namespace inferometer::cli {

int report_command(const Arguments& arguments) {
  std::string folder;
  std::string out;
  Options options{"report", "Rebuilds a run's reports from its records, and prints its results."};
  options.add("folder", "DIR", "The run's folder, or its run.json", folder);
  options.add("--out", "DIR", "Where to write the reports (default: the run's folder)", out);
  options.require("folder");
  if (!options.parse(arguments)) return exit_ok;

  const bool terminal = ::isatty(STDOUT_FILENO) != 0;
  bool written = true;
  for (const report::RunFolder& run : report::find_runs(folder)) {
    written = report::rebuild(run, out, terminal) && written;
  }
  return written ? exit_ok : exit_error;
}

}  // namespace inferometer::cli
