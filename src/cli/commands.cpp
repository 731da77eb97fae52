#include "cli/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <exception>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/endpoints/commands.hpp"
#include "cli/memory_reserve.hpp"

namespace inferometer::cli {
namespace {

constexpr std::array commands{
    Command{"run", "Benchmark a server (the default command)", run_command},
    Command{"demo", "Replay a real trace against the built-in simulator, offline", demo_command},
    Command{"validate", "Check a config, without network or data files", validate_command},
    Command{"plan", "Print the requests that a run would send", plan_command},
    Command{"search", "Find the highest load that meets latency and error targets", search_command},
    Command{"compare", "Test whether a run is slower than another", compare_command},
    Command{"report", "Rebuild or export a run's reports, or overlay several runs", report_command},
    Command{"merge", "Join the records of a run's shards into one report", merge_command},
    Command{"selftest", "Measure what load this machine can generate, and how exactly", selftest_command},
    Command{"sim", "Serve a simulated model; `sim fit` fits one to a run", sim_command, "fit"},
    Command{"tokenize", "Print the token ids of each line of a file", tokenize_command},
    Command{"benchmark", "Run mlcommons/endpoints' offline, online or from-config",
            endpoints::benchmark_command},
    Command{"probe", "Send a few requests, to see that a server answers", endpoints::probe_command},
    Command{"validate-yaml", "Check a config of mlcommons/endpoints", endpoints::validate_yaml_command},
    Command{"init", "Write a config of mlcommons/endpoints to start from", endpoints::init_command},
    Command{"info", "Print the version and this machine's resources", endpoints::info_command},
    Command{"completion", "Print the completion script for bash, fish or zsh", completion_command},
    Command{"man", "Print the manual page", man_command},
};

int run_named(Arguments arguments) {
  if (arguments == Arguments{"--version"}) {
    print(fmt::format("inferometer {}\n", version()));
    return exit_ok;
  }
  // mlcommons/endpoints takes this flag ahead of its commands.
  constexpr auto verbose = name_list("-v", "-vv", "--verbose");
  if (arguments.size() > 1 && std::ranges::count(verbose, arguments[0]) > 0 &&
      !arguments[1].starts_with('-')) {
    log::set_level(log::Level::debug);
    arguments.erase(arguments.begin());
  }
  if (arguments.empty() || arguments.front().starts_with('-')) return run_command(arguments);
  const std::string name = arguments.front();
  arguments.erase(arguments.begin());
  const auto* command = std::ranges::find(commands, name, &Command::name);
  if (command != commands.end()) return command->run(arguments);
  if (name == "eval") {
    throw UsageError{"eval is a stub in mlcommons/endpoints, and no command here",
                     "for accuracy scores, run benchmark offline --endpoints URL --model NAME --mode acc "
                     "--dataset acc:PATH,accuracy_config.eval_method=string_match,"
                     "accuracy_config.extractor=identity_extractor"};
  }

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
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // Nor must a limit on the size of files.
  try {
    return run_named(std::move(arguments));
  } catch (const UsageError& error) {
    return report(error, exit_usage);
  } catch (const Error& error) {
    return report(error, exit_error);
  } catch (const std::bad_alloc&) {
    return report(Error{out_of_memory()}, exit_error);
  } catch (const std::exception& error) {
    return report(Error{error.what()}, exit_error);
  }
}

std::span<const Command> all_commands() { return commands; }

std::string describe_commands() {
  std::string text;
  for (const Command& command : commands) text += fmt::format("  {:<15}{}\n", command.name, command.summary);
  return text;
}

}  // namespace inferometer::cli
