#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/plan/report.hpp"

// The words that start a server, in which {KEY} stands for a varied value.
namespace inferometer::study {

bool mentions(std::span<const std::string> command, std::string_view key);

// Throws Error for a {KEY} that has no value, and for one that a shell would read.
std::vector<std::string> with_values(std::span<const std::string> command, std::span<const RunLabel> values);

// Whether a shell reads that word as code: the script after `sh -c`, and all that ssh is to run.
bool is_shell_code(std::span<const std::string> command, std::size_t at);

}  // namespace inferometer::study
