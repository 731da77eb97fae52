#include "cli/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <exception>

#include "core/error.hpp"
#include "core/file.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "core/version.hpp"

namespace inferometer::cli {
namespace {

struct Command {
  std::string_view name, summary;
  int (*run)(const Arguments&);
};

constexpr std::array commands{
    Command{"run", "Benchmark a server (the default command)", run_command},
    Command{"demo", "Replay a real trace against the built-in simulator, offline", demo_command},
    Command{"validate", "Check a config, without network or data files", validate_command},
    Command{"plan", "Print the requests that a run would send", plan_command},
    Command{"search", "Find the highest load that meets latency and error targets", search_command},
    Command{"compare", "Test whether a run is slower than another", compare_command},
    Command{"report", "Rebuild or export a run's reports, or overlay several runs", report_command},
    Command{"sim", "Serve a simulated model; `sim fit` fits one to a run", sim_command},
    Command{"tokenize", "Print the token ids of each line of a file", tokenize_command},
};

int run_named(Arguments arguments) {
  if (arguments == Arguments{"--version"}) {
    print(fmt::format("inferometer {}\n", version()));
    return exit_ok;
  }
  if (arguments.empty() || arguments.front().starts_with('-')) return run_command(arguments);
  const std::string name = arguments.front();
  arguments.erase(arguments.begin());
  const auto* command = std::ranges::find(commands, name, &Command::name);
  if (command != commands.end()) return command->run(arguments);

  std::array<std::string_view, commands.size()> names;
  std::ranges::transform(commands, names.begin(), &Command::name);
  const auto near = near_miss(name, names);
  throw UsageError{fmt::format("unknown command \"{}\"", name),
                   near ? fmt::format("did you mean \"{}\"?", *near)
                        : "a config file goes after -c; inferometer --help lists the commands"};
}

int report(const Error& error, int exit_code) {
  for (const Diagnostic& diagnostic : error.diagnostics()) log::error(diagnostic);
  return exit_code;
}

}  // namespace

int dispatch(Arguments arguments) {
  // A closed pipe or socket must fail a write, not end the run before its reports are saved.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  try {
    return run_named(std::move(arguments));
  } catch (const UsageError& error) {
    return report(error, exit_usage);
  } catch (const Error& error) {
    return report(error, exit_error);
  } catch (const std::exception& error) {
    return report(Error{error.what()}, exit_error);
  }
}

std::string describe_commands() {
  std::string text;
  for (const Command& command : commands) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text;
}

}  // namespace inferometer::cli
