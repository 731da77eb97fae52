#include <fmt/core.h>

#include <csignal>
#include <cstdint>
#include <limits>

#include "cli/commands.hpp"
#include "cli/config_arguments.hpp"
#include "cli/model_text.hpp"
#include "cli/own_simulator.hpp"
#include "core/error.hpp"
#include "core/file.hpp"
#include "core/log.hpp"
#include "core/secrets.hpp"
#include "wire/body_writer.hpp"
#include "workload/workload.hpp"

namespace inferometer::cli {
namespace {

// A closed loop that only a duration limits has no last request.
constexpr std::uint64_t shown_of_endless_stage = 100;

std::string plan_line(const Request& request, const wire::BodyWriter& bodies) {
  return fmt::format(R"({{"phase": "{}", "stage": {}, "index": {}, "due_s": {}, "route": "{}", "body": {}}})",
                     name_of(request.id.phase), request.id.stage, request.id.index,
                     request.due ? fmt::format("{}", to_seconds(*request.due)) : "null", bodies.route(),
                     bodies.body(request));
}

void print_requests(const Plan& plan, const workload::Workload& workload,
                    std::optional<std::uint64_t> limit) {
  const wire::BodyWriter bodies{plan};
  const std::vector<std::string> secrets = secrets_in(plan.api.extra_body, plan.secrets);
  std::uint64_t left = limit.value_or(std::numeric_limits<std::uint64_t>::max());
  std::vector<std::uint64_t> shown;
  for (const StageId stage : workload.stages()) {
    if (left == 0) break;
    const bool is_endless =
        !limit && !workload.request_count(stage) && plan.load.type == LoadType::concurrent;
    const std::uint64_t most = is_endless ? shown_of_endless_stage : left;
    if (is_endless) {
      const std::string name =
          stage.phase == Phase::warmup ? "The warm-up" : fmt::format("Stage {}", stage.stage);
      log::info(fmt::format("{} sends as many requests as time allows; showing {}", name, most));
    }
    const auto sequencer = workload.start_stage(stage, shown);
    if (stage.phase == Phase::measure) shown.push_back(most);
    for (std::uint64_t count = 0; count < most; ++count, --left) {
      const auto ticket = sequencer->next();
      if (!ticket) break;
      std::string line = plan_line(workload.build(*ticket), bodies);
      redact(line, secrets);
      print(line + '\n');
    }
  }
}

}  // namespace

int plan_command(const Arguments& arguments) {
  std::optional<std::uint64_t> limit;
  const CommandFlag limit_flag{
      "--limit", "N", "Print only the first N requests.", [&](const std::string& value) {
        limit = parse_whole_number(value, 0, std::numeric_limits<std::int64_t>::max());
      }};
  const auto config = load_run_config(
      "plan", arguments,
      {.description = "Prints a JSON line for each request that a run would send, and sends nothing.",
       .flags = {limit_flag}});
  if (!config) return exit_ok;

  Plan plan = config->plan;
  log::hide(plan.secrets);
  if (plan.load.sweep) {
    throw Error{"a sweep's stages depend on the server, so they cannot be planned",
                "give --rate N to see the requests of one stage"};
  }
  if (plan.server.type == ServerType::sim) assume_simulator(plan.server);
  const ModelText text = choose_model_text(plan);
  if (plan.server.model.empty()) plan.server.model = "<the server's first model>";
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));  // Piping into `head` is no error.
  print_requests(plan, workload::Workload{plan, text.tokenizer, text.chat_template}, limit);
  return exit_ok;
}

}  // namespace inferometer::cli
