#pragma once

#include <span>
#include <string>

#include "console/console.hpp"
#include "flags/options.hpp"

namespace inferometer::cli {

using console::exit_ok, console::exit_error, console::exit_gate_failed;
using flags::Arguments, flags::Command, flags::Options;

// Runs the command that `arguments` names, prints any error, and returns the exit code.
int dispatch(Arguments arguments);

int run_command(const Arguments& arguments);
int demo_command(const Arguments& arguments);
int init_command(const Arguments& arguments);
int validate_command(const Arguments& arguments);
int plan_command(const Arguments& arguments);
int describe_command(const Arguments& arguments);
int search_command(const Arguments& arguments);
int predict_command(const Arguments& arguments);
int size_command(const Arguments& arguments);
int study_command(const Arguments& arguments);
int keep_server_command(const Arguments& arguments);
int compare_command(const Arguments& arguments);
int explain_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int merge_command(const Arguments& arguments);
int selftest_command(const Arguments& arguments);
int sim_command(const Arguments& arguments);
int sim_fit_command(const Arguments& arguments);
int calibrate_command(const Arguments& arguments);
int predict_points_command(const Arguments& arguments);
int tokenize_command(const Arguments& arguments);
int completion_command(const Arguments& arguments);
int man_command(const Arguments& arguments);
int help_command(const Arguments& arguments);

// Adds --json and --full to a command that prints a run's results.
void add_form_flags(Options& options, report::Form& form);

// The lines of --help on the commands: one each for the usual ones, or for `all`.
std::string commands_help(bool all);

// Those that the help lists, ours and then the replaced tools'. The default one comes first.
std::span<const Command> all_commands();

}  // namespace inferometer::cli
