#pragma once

#include <span>
#include <string>
#include <vector>

// The credentials that a server is given: in flags, variables, JSON, headers and URLs.
namespace inferometer::study {

std::vector<std::string> secrets_of_command(std::span<const std::string> command);

// Those that a server inherits from this process.
std::vector<std::string> secrets_of_environment();

// What two commands share if they start the same server. A value that only may be a credential stays.
std::vector<std::string> without_credentials(std::span<const std::string> command);

}  // namespace inferometer::study
