#include "flags/usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/file.hpp"
#include "base/text.hpp"
#include "config/reference.hpp"

namespace inferometer::flags {
namespace {

std::optional<Usage> asked_for;  // Present while `usage_of` waits for its answer.

}  // namespace

bool asks_for_help(const Arguments& arguments) {
  return std::ranges::any_of(arguments, [](const std::string& word) {
    return word == "-h" || word == "--help" || word == "--help-all";
  });
}

std::string help_entries(std::span<const FlagUsage> flags) {
  std::string text;
  for (const auto& [names, placeholder, help, is_required] : flags) {
    const std::string name = names.front().starts_with('-') ? fmt::format("{} ", fmt::join(names, ", ")) : "";
    text += config::help_entry(trim(name + placeholder),
                               is_required && !name.empty() ? help + " (required)" : help);
  }
  return text;
}

std::string first_sentence(std::string_view help) {
  const std::string text = config::plain_help(help);
  const std::string sentence = text.substr(0, text.find(". "));
  return sentence.ends_with('.') ? sentence.substr(0, sentence.size() - 1) : sentence;
}

void show_help(Usage usage, std::string_view text) {
  if (asked_for) {
    asked_for = std::move(usage);
  } else {
    print(text);
  }
}

Usage usage_of(const Command& command, std::string_view subcommand) {
  asked_for = Usage{};
  command.run(subcommand.empty() ? Arguments{"--help"} : Arguments{std::string{subcommand}, "--help"});
  return *std::exchange(asked_for, std::nullopt);
}

}  // namespace inferometer::flags
