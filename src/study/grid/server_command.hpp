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

// What it gives to a flag or a variable that is named like a credential.
std::vector<std::string> secrets_of_command(std::span<const std::string> command);

}  // namespace inferometer::study
