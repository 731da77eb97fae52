#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "compat/endpoints/config/config.hpp"
#include "compat/tools.hpp"
#include "console/console.hpp"
#include "flags/options.hpp"

// The commands of mlcommons/endpoints, which keep its exit codes.
namespace inferometer::compat::endpoints {

using console::exit_ok;
using flags::Arguments, flags::Options;

constexpr int exit_other = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_set_up = 3;
constexpr int exit_execution = 4;

Tool tool();

int benchmark_command(const Arguments& arguments);
int probe_command(const Arguments& arguments);
std::string write_files(const report::SavedRun& results, const report::RunFolder& folder);

// Reads the flags and logs warnings. With a `type`, flags are all there is; without, they must name a file.
// Throws Error.
Config load_config(const Arguments& arguments, std::optional<std::string_view> type,
                   bool needs_datasets = true);

// Returns what `step` returns. If it throws an Error, prints that and returns `exit_code`.
int or_exit(int exit_code, const std::function<int()>& step);

}  // namespace inferometer::compat::endpoints
