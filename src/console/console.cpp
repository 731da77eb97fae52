#include "console/console.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/file.hpp"
#include "base/log.hpp"
#include "config/yaml_reader.hpp"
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
  results.publisher.print_results(results, is_terminal(), form_, tool_files_);
}

bool Console::is_short_of_memory() { return console::is_short_of_memory(); }

int exit_code(run::Outcome outcome) {
  return stop_signal() != 0 ? 128 + stop_signal() : static_cast<int>(outcome);
}

int benchmark(const Plan& plan, report::Form form, report::ToolFiles tool_files) {
  Console console{form, tool_files};
  return exit_code(run::execute(plan, console, stop_token()));
}

void write_new_config(const std::string& file, std::string_view yaml) {
  std::error_code ignored;
  if (std::filesystem::exists(file, ignored) && read_file(file, config::max_config_bytes) != yaml)
    throw Error{
        Diagnostic{.file = file, .problem = "this file exists", .hint = "move it away, or remove it"}};
  replace_file(file, yaml);
}

int fail(const Error& error, int exit_code) {
  for (const Diagnostic& diagnostic : error.diagnostics()) log::error(diagnostic);
  return exit_code;
}

}  // namespace inferometer::console
