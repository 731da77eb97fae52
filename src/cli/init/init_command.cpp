#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "cli/commands.hpp"
#include "compat/tools.hpp"
#include "config/setting.hpp"

namespace inferometer::embedded {
std::string_view chat_config();
std::string_view rag_config();
std::string_view agents_config();
std::string_view trace_replay_config();
std::string_view ci_gate_config();
}  // namespace inferometer::embedded

namespace inferometer::cli {
namespace {

struct Job {
  std::string_view name, summary;
  std::string_view (*yaml)();
};

constexpr std::array jobs{
    Job{"chat", "users in conversations of several turns", embedded::chat_config},
    Job{"rag", "long prompts with short answers, at rising rates", embedded::rag_config},
    Job{"agents", "sessions that call tools and start sub-agents", embedded::agents_config},
    Job{"trace-replay", "the times and lengths of a request log", embedded::trace_replay_config},
    Job{"ci-gate", "a fixed load that fails when it misses a target", embedded::ci_gate_config}};

}  // namespace

int init_command(const Arguments& arguments) {
  config::Words kinds;
  std::string help;
  for (const Job& job : jobs) {
    kinds.push_back(job.name);
    help += fmt::format("`{}`: {}.\n", job.name, job.summary);
  }
  for (const compat::Tool& tool : compat::tools()) {
    if (tool.init_kinds.empty()) continue;
    kinds.insert(kinds.end(), tool.init_kinds.begin(), tool.init_kinds.end());
    help += fmt::format("`{}`: KIND_template.yaml, for the command `{}`.", fmt::join(tool.init_kinds, "`, `"),
                        tool.commands.front().name);
  }
  std::string kind;
  Options options{"init", "Writes KIND.yaml, a short config with comments, to edit and run."};
  options.add("KIND", fmt::format("{}", fmt::join(kinds, "|")), help, kind);
  if (!options.parse(arguments)) return exit_ok;

  for (const compat::Tool& tool : compat::tools()) {
    if (std::ranges::count(tool.init_kinds, kind) > 0) return tool.init(kind);
  }
  const auto* job = std::ranges::find(jobs, kind, &Job::name);
  if (job == jobs.end())
    throw UsageError{"init must be followed by " + config::list_words(kinds),
                     "inferometer init --help describes them"};
  console::write_new_config(kind + ".yaml", job->yaml());
  print(fmt::format("Wrote {}.yaml\n", kind));
  print(
      fmt::format("Run it on your server:   inferometer -c {0}.yaml --url URL\n"
                  "Or on the simulator:     inferometer -c {0}.yaml --server.type sim\n",
                  kind));
  return exit_ok;
}

}  // namespace inferometer::cli
