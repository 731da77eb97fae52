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
#include "cli/python/commands.hpp"
#include "compat/tools.hpp"
#include "config/reference.hpp"
#include "study/grid/server_keeper.hpp"

namespace inferometer::cli {
namespace {

constexpr std::array commands{
    Command{"run", "Benchmark a server (the default command)", run_command},
    Command{"demo", "Replay a real trace against the built-in simulator, offline", demo_command},
    Command{"init", "Write a config: chat, rag, agents, trace-replay or ci-gate", init_command},
    Command{"search", "Find the highest load that meets latency and error targets", search_command},
    Command{"study", "Run a grid of loads, settings or servers, and name the best", study_command},
    Command{"predict", "Work out a run on a fleet in virtual time, from a profile", predict_command},
    Command{"size", "Predict the fewest replicas that meet the targets", size_command},
    Command{"compare", "Test whether runs or a study are slower than a baseline", compare_command},
    Command{"explain", "Say why a run's slowest requests were slow", explain_command},
    Command{"report", "Rebuild or export a run's reports, or chart several runs", report_command},
    Command{"validate", "Check a config, without network or data files", validate_command},
    Command{"plan", "Print the requests that a run would send", plan_command},
    Command{"describe", "Print a trace's or dataset's rate, lengths and prefixes", describe_command},
    Command{"sim", "Serve a simulated model; `sim fit` fits one to results", sim_command, "fit"},
    Command{"help", "Explain a command, a setting, a metric or a verdict code", help_command},
    Command{"calibrate", "Measure one replica for minutes, and fit a profile to it", calibrate_command},
    Command{"merge", "Join the records of a run's shards into one report", merge_command},
    Command{"selftest", "Measure what load this machine can generate, and how exactly", selftest_command},
    Command{"tokenize", "Print the token ids of each line of a file", tokenize_command},
    Command{"completion", "Print the completion script for bash, fish or zsh", completion_command},
    Command{"man", "Print the manual page", man_command},
    Command{study::keeper_command, "", keep_server_command},
    Command{"package-call", "", package_call_command},
    Command{"package-read", "", package_read_command},
};
constexpr std::size_t usual_commands = 10;

std::vector<Command> every_command() {
  std::vector<Command> all{commands.begin(), commands.end()};
  for (const compat::Tool& tool : compat::tools())
    all.insert(all.end(), tool.commands.begin(), tool.commands.end());
  return all;
}

int run_named(Arguments arguments) {
  if (arguments == Arguments{"--version"}) {
    print(fmt::format("inferometer {}\n", version()));
    return exit_ok;
  }
  // This flag may stand ahead of the command.
  constexpr auto verbose = name_list("-v", "-vv", "--verbose");
  if (arguments.size() > 1 && std::ranges::count(verbose, arguments[0]) > 0 &&
      !arguments[1].starts_with('-')) {
    log::set_level(log::Level::debug);
    arguments.erase(arguments.begin());
  }
  if (arguments.empty()) {
    run_command({"--help"});
    return console::exit_usage;
  }
  if (arguments.front().starts_with('-')) return run_command(arguments);
  compat::drop_interpreter(arguments);
  const std::string name = arguments.front();
  arguments.erase(arguments.begin());
  std::vector<std::string_view> names;
  for (const Command& command : every_command()) {
    if (command.name == name) return command.run(arguments);
    if (!command.summary.empty()) names.push_back(command.name);
  }
  // It is not shown, as it may hold a password.
  if (name.starts_with("http://") || name.starts_with("https://"))
    throw UsageError{"a URL is not a command", "write --url in front of it"};
  const auto near = near_miss(name, names);
  throw UsageError{fmt::format("unknown command \"{}\"", name),
                   near ? fmt::format("did you mean \"{}\"?", *near)
                        : "a config file goes after -c; inferometer --help lists the commands"};
}

}  // namespace

int dispatch(Arguments arguments) {
  // A closed pipe or socket must fail a write, not end the run before its reports are saved.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // Nor must a limit on the size of files.
  try {
    return run_named(std::move(arguments));
  } catch (const UsageError& error) {
    return console::fail(error, console::exit_usage);
  } catch (const Error& error) {
    return console::fail(error, exit_error);
  } catch (const std::bad_alloc&) {
    return console::fail(Error{run::out_of_memory()}, exit_error);
  } catch (const std::exception& error) {
    return console::fail(Error{error.what()}, exit_error);
  }
}

void add_form_flags(Options& options, report::Form& form) {
  const auto choose = [&form](report::Form chosen) {
    return [&form, chosen](bool is_on) {
      if (is_on && form != report::Form::screen && form != chosen)
        throw Error{"give one of --json and --full"};
      if (is_on || form == chosen) form = is_on ? chosen : report::Form::screen;
    };
  };
  options.add_switch("--json", "Print the results as one JSON object, and no table.",
                     choose(report::Form::json));
  options.add_switch("--full", "Print every table, even past one screen.", choose(report::Form::full));
}

std::string commands_help(bool all) {
  const std::span<const Command> listed = all_commands();
  const std::size_t described = all ? listed.size() : usual_commands;
  std::string text = "Commands:\n";
  for (const Command& command : listed.first(described))
    text += fmt::format("  {:<13}  {}\n", command.name, config::plain_help(command.summary));
  std::string others;
  for (const Command& command : listed.subspan(described))
    others += fmt::format("{}{}", others.empty() ? "Also: " : ", ", command.name);
  return others.empty() ? text : text + config::wrapped_help(others, 2);
}

std::span<const Command> all_commands() {
  static const std::vector<Command> listed = [] {
    std::vector<Command> all = every_command();
    std::erase_if(all, [](const Command& command) { return command.summary.empty(); });
    return all;
  }();
  return listed;
}

}  // namespace inferometer::cli
