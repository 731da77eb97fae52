#include "cli/help/usage.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/file.hpp"

namespace inferometer::cli {
namespace {

// Present while `usage_of` waits for its answer.
std::optional<Usage>& asked_for() {
  static std::optional<Usage> usage;
  return usage;
}

}  // namespace

void show_help(Usage usage, std::string_view text) {
  if (asked_for()) {
    asked_for() = std::move(usage);
  } else {
    print(text);
  }
}

std::vector<std::string> subcommands_of(const Command& command) { return split_at(' ', command.subcommands); }

Usage usage_of(const Command& command, const std::string& subcommand) {
  asked_for() = Usage{};
  command.run(subcommand.empty() ? Arguments{"--help"} : Arguments{subcommand, "--help"});
  return *std::exchange(asked_for(), std::nullopt);
}

std::vector<std::string> split_at(char separator, std::string_view text) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    parts.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

}  // namespace inferometer::cli
