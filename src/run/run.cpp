#include "run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/entropy.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "engine/live/open_connections.hpp"
#include "model/prediction.hpp"
#include "net/platform.hpp"
#include "run/accuracy_phases.hpp"
#include "run/await_servers.hpp"
#include "run/discover_model.hpp"
#include "run/load_summary.hpp"
#include "run/own_simulator.hpp"
#include "run/prediction.hpp"
#include "run/recording.hpp"
#include "run/sweep.hpp"
#include "run/uploads.hpp"
#include "schedule/stripe.hpp"
#include "wire/body_writer.hpp"
#include "wire/server_fit.hpp"

namespace inferometer::run {
namespace {

// An open loop's need is not known ahead; running short then shows in the verdict.
void require_sockets(const Plan& plan, std::int64_t available) {
  const std::int64_t ends = plan.server.type == ServerType::sim ? 2 : 1;
  if (available < ends) {
    throw Error{"this process may have too few open files to connect", "raise the hard limit (ulimit -Hn)"};
  }
  if (ends * engine::connections_ahead(plan.load) > available) {
    throw Error{fmt::format("opening {} connections ahead needs more open files than this process may have",
                            with_commas(*plan.load.open_connections)),
                "raise the hard limit (ulimit -Hn), or open fewer"};
  }
  for (const StagePlan& stage : plan.load.stages) {
    const std::int64_t asked = stage.concurrency.value_or(0);
    const std::int64_t level =
        schedule::Stripe{plan.load, stage}.slots(std::min(asked, plan.load.max_in_flight.value_or(asked)));
    if (ends * level > available) {
      throw Error{fmt::format("a concurrency of {} needs more open files than this process may have",
                              with_commas(*stage.concurrency)),
                  "raise the hard limit (ulimit -Hn), or lower the concurrency"};
    }
  }
}

RunInfo describe_run(const Sender& sender, const ModelText& text) {
  const Plan& plan = sender.plan();
  return {.version = std::string{version()},
          .anchor = std::chrono::system_clock::now(),
          .seed = plan.seed,
          .server_type = plan.server.type,
          .server_identity = plan.server.identity,
          .url = plan.server.base_url,
          .model = plan.server.model,
          .urls = plan.server.other_urls.empty() ? std::vector<std::string>{} : all_urls(plan.server),
          .api = plan.api.type,
          .streaming = plan.api.streaming,
          .tokenizer = text.name,
          .workload = measures_performance(plan) ? sender.workload().describe() : describe_accuracy(plan),
          .prompts_meant_cold = sender.workload().is_meant_cold(),
          .ignore_eos = wire::asks_full_length(plan),
          .has_sessions = plan.data.sessions.has_value(),
          .load = sender.known_load(),
          .accuracy = plan.accuracy,
          .report = plan.report,
          .config_yaml = plan.saved_config ? plan.saved_config(plan) : ""};
}

// Returns why it could not go on, if it could not.
std::optional<Error> send_load(Sender& sender, const Variation& variation, Observer& observer) try {
  if (variation.measure) {
    variation.measure(sender);
  } else if (measures_performance(sender.plan())) {
    sender.plan().load.sweep ? sweep(sender) : sender.send_first();
  }
  sender.send_accuracy_phases();
  return sender.stop_cause() && observer.is_short_of_memory() ? std::optional{Error{out_of_memory()}}
                                                              : std::nullopt;
} catch (const std::bad_alloc&) {
  return Error{out_of_memory()};
} catch (const Error& error) {
  return error;
}

Outcome execute_resolved(const Plan& plan, std::span<const net::Endpoint> endpoints, const ModelText& text,
                         Observer& observer, const std::stop_token& stop, const Variation& variation,
                         const sim::Profile* profile = nullptr) {
  ShardRun* shard = variation.shard;
  const bool leads = shard == nullptr || shard->leads();
  Sender sender{plan, variation.first ? variation.first(plan) : plan, text};
  const Instant anchor = shard ? shard->anchor() : now();
  RunInfo info = describe_run(sender, text);
  if (profile != nullptr) {
    info.prediction = std::make_shared<const Prediction>(Prediction{*plan.fleet, profile->text});
    if (info.model.empty()) info.model = plan.fleet->profile;
    sender.connect(*profile);
  } else {
    sender.connect(endpoints, anchor);
  }
  ServerWatch watch{plan, anchor, leads, stop};
  Uploads uploads{plan, info.config_yaml};
  if (shard) shard->describe(info, sender.workload());

  observer.on_start();
  report::RunOutput output{info, plan.storage};
  if (shard) shard->begin(output);
  if (measures_performance(plan) && leads) announce(info, sender.workload());
  Recording recording{{sender, output, watch, shard, observer, stop}};
  sender.report_to(recording, output);
  const std::optional<Error> error = send_load(sender, variation, observer);
  if (error) std::ranges::for_each(error->diagnostics(), log::error);
  if (error && shard) shard->stop_all(records::Halt::Cause::error, error->diagnostics().front());
  recording.finish();

  const report::Presenter present = [&](const report::SavedRun& results) { observer.on_results(results); };
  if (shard) return shard->finish(output, present);
  const report::RunOutcome found = output.finish(present);
  const bool is_uploaded = !output.folder() || uploads.finish(*output.folder());
  const bool server_stopped_it = sender.stop_cause() == engine::StopCause::breaker_open ||
                                 sender.stop_cause() == engine::StopCause::server_gone;
  return judge(found, error || !is_uploaded, server_stopped_it, plan.strict);
}

}  // namespace

Outcome execute(Plan plan, Observer& observer, const std::stop_token& stop) {
  return execute(std::move(plan), observer, stop, {});
}

Outcome execute(Plan plan, Observer& observer, const std::stop_token& stop, const Variation& variation) {
  const ShardRun* shard = variation.shard;
  engine::trace_as_environment_asks(plan);
  if (shard && plan.tracing) plan.tracing->id_seed = shard->run_id();
  plan.load.cache.name_space = shard ? shard->run_id() : unrepeatable_seed();
  log::hide(plan.secrets);
  if (plan.fleet) {
    const sim::Profile profile = sim::load_profile(plan.fleet->profile);
    assume_fleet(plan, profile);
    sim::announce(profile);
    return execute_resolved(plan, {}, choose_model_text(plan), observer, stop, variation, &profile);
  }
  count_accuracy_rows(plan);
  const std::int64_t sockets = net::allow_many_descriptors();
  require_sockets(plan, sockets);
  if (plan.accuracy) require_sockets(plan_of_accuracy_phase(plan, 0), sockets);
  if (plan.server.type == ServerType::sim) {
    assume_simulator(plan.server);
    wire::fit_to_server(plan);
    plan.data.request_log.own_models = false;  // The simulator has one.
    const ModelText text = choose_model_text(plan);
    const OwnSimulator simulator{plan, text};
    plan.server.base_url = simulator.url();
    return execute_resolved(plan, engine::endpoints_of(plan), text, observer, stop, variation);
  }
  await_servers(plan, stop);
  const std::vector<net::Endpoint> endpoints = engine::endpoints_of(plan);
  discover_model(plan);
  wire::fit_to_server(plan);
  return execute_resolved(plan, endpoints, choose_model_text(plan), observer, stop, variation);
}

Outcome judge(const report::RunOutcome& found, bool had_error, bool failed_gate, bool strict) {
  if (had_error || found.lost_output) return Outcome::error;
  if (found.successes == 0) return Outcome::nothing_succeeded;
  return failed_gate || found.missed_target || (strict && found.invalid) ? Outcome::gate_failed
                                                                         : Outcome::passed;
}

Diagnostic out_of_memory() {
  return {.problem = "out of memory",
          .hint = "allow the process more, or keep fewer requests in flight, or share the load with --shard"};
}

}  // namespace inferometer::run
