#include "console/console.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "console/memory_reserve.hpp"

namespace inferometer::console {

bool is_terminal() { return ::isatty(STDOUT_FILENO) == 1; }

bool has_colour() { return is_terminal() && report::colour_allowed(); }

void Console::on_start() {
  catch_stop_signals();
  reserve_memory();
}

void Console::on_load_end() {
  display_.end_stage();
  log_stop_signal();
}

void Console::on_results(const report::SavedRun& results) {
  results.publisher.print_tables(results, is_terminal(), tool_files_);
}

bool Console::is_short_of_memory() { return console::is_short_of_memory(); }

int exit_code(run::Outcome outcome) {
  return stop_signal() != 0 ? 128 + stop_signal() : static_cast<int>(outcome);
}

int benchmark(const Plan& plan, report::ToolFiles tool_files) {
  Console console{tool_files};
  return exit_code(run::execute(plan, console, stop_token()));
}

int fail(const Error& error, int exit_code) {
  for (const Diagnostic& diagnostic : error.diagnostics()) log::error(diagnostic);
  return exit_code;
}

}  // namespace inferometer::console
