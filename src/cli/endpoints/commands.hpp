#pragma once

#include <functional>

#include "cli/options.hpp"

// The commands of mlcommons/endpoints, which keep its exit codes.
namespace inferometer::cli::endpoints {

constexpr int exit_other = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_set_up = 3;
constexpr int exit_execution = 4;

int benchmark_command(const Arguments& arguments);
int probe_command(const Arguments& arguments);
int validate_yaml_command(const Arguments& arguments);
int init_command(const Arguments& arguments);
int info_command(const Arguments& arguments);

// Returns what `step` returns. If it throws an Error, prints that and returns `exit_code`.
int or_exit(int exit_code, const std::function<int()>& step);

}  // namespace inferometer::cli::endpoints
