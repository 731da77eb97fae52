#pragma once

#include <span>
#include <string_view>

#include "cli/options.hpp"

namespace inferometer::cli {

// A signal gives 128 plus its number.
constexpr int exit_ok = 0;
constexpr int exit_error = 1;
constexpr int exit_usage = 2;
constexpr int exit_gate_failed = 3;
constexpr int exit_nothing_succeeded = 4;

// Runs the command that `arguments` names, prints any error, and returns the exit code.
int dispatch(Arguments arguments);

// Each returns the exit code, or throws an Error.
int run_command(const Arguments& arguments);
int demo_command(const Arguments& arguments);
int validate_command(const Arguments& arguments);
int plan_command(const Arguments& arguments);
int search_command(const Arguments& arguments);
int compare_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int merge_command(const Arguments& arguments);
int selftest_command(const Arguments& arguments);
int sim_command(const Arguments& arguments);
int sim_fit_command(const Arguments& arguments);
int tokenize_command(const Arguments& arguments);
int completion_command(const Arguments& arguments);
int man_command(const Arguments& arguments);

struct Command {
  std::string_view name, summary;
  int (*run)(const Arguments&);
  std::string_view subcommands;  // With spaces between them, for completion and the man page.
};

// The default one comes first.
std::span<const Command> all_commands();

// The commands and what each does, for --help.
std::string describe_commands();

}  // namespace inferometer::cli
