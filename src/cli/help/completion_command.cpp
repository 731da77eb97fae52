#include <fmt/core.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/help/complete.hpp"

namespace inferometer::embedded {
std::string_view bash_completion();
std::string_view fish_completion();
std::string_view zsh_completion();
}  // namespace inferometer::embedded

namespace inferometer::cli {
namespace {

std::string_view script_for(const std::string& shell) {
  if (shell == "bash") return embedded::bash_completion();
  if (shell == "fish") return embedded::fish_completion();
  if (shell == "zsh") return embedded::zsh_completion();
  throw Error{fmt::format("\"{}\" is not bash, fish or zsh", excerpt(shell, 40))};
}

// What the scripts read: "files" or "words", then each word with a tab and its help. Users save those
// scripts, so later releases must keep to this.
std::string answer(const Completions& completions) {
  std::string text = completions.files ? "files\n" : "words\n";
  for (const auto& [word, help] : completions.words) text += fmt::format("{}\t{}\n", word, help);
  return text;
}

}  // namespace

int completion_command(const Arguments& arguments) {
  if (!arguments.empty() && arguments.front() == "--typed") {
    print(answer(complete({arguments.begin() + 1, arguments.end()})));
    return exit_ok;
  }
  std::string_view script;
  Options options{"completion",
                  "Prints the script that makes a shell complete commands, flags, keys and their values."};
  options
      .add("shell", "bash|fish|zsh", "In bash, for example: source <(inferometer completion bash)",
           [&](const std::string& shell) { script = script_for(shell); })
      .is_required = true;
  if (options.parse(arguments)) print(script);
  return exit_ok;
}

}  // namespace inferometer::cli
