#include "cli/benchmark.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/entropy.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/accuracy_phases.hpp"
#include "cli/commands.hpp"
#include "cli/course.hpp"
#include "cli/discover_model.hpp"
#include "cli/load_summary.hpp"
#include "cli/memory_reserve.hpp"
#include "cli/model_text.hpp"
#include "cli/own_simulator.hpp"
#include "cli/profiler.hpp"
#include "cli/progress_line.hpp"
#include "cli/server_watch.hpp"
#include "cli/shard_run.hpp"
#include "cli/stop_signal.hpp"
#include "cli/uploads.hpp"
#include "engine/engine.hpp"
#include "engine/open_connections.hpp"
#include "engine/target.hpp"
#include "engine/tracing/tracer.hpp"
#include "net/platform.hpp"
#include "report/run_output.hpp"
#include "schedule/stripe.hpp"
#include "wire/body_writer.hpp"
#include "wire/remedy.hpp"
#include "wire/server_fit.hpp"
#include "workload/workload.hpp"

namespace inferometer::cli {
namespace {

// Passes what the engine finds on to the run's files and to the progress line.
class RunObserver final : public engine::Observer {
 public:
  RunObserver(const Plan& plan, const Course& course, report::RunOutput& output, ServerWatch& watch,
              engine::Tracer& tracer, ShardRun* shard)
      : plan_{plan}, course_{course}, output_{output}, watch_{watch}, tracer_{tracer}, shard_{shard} {}

  void before_stage() override {
    if (shard_) shard_->await_end_of_warmup();
    watch_.before_stage();
    profiler_.start();
  }

  std::optional<Instant> await_start(StageId stage) override {
    return shard_ ? shard_->await_start(stage) : std::nullopt;
  }

  std::uint64_t used_by_all(std::uint64_t own) override { return shard_ ? shard_->reach_of_all() : own; }

  void on_stop_rule(const Diagnostic& reason, bool is_breaker) override {
    using enum records::Halt::Cause;
    if (shard_) shard_->stop_all(is_breaker ? breaker_open : server_gone, reason);
  }

  bool has_open_breaker() override { return shard_ != nullptr && shard_->has_open_breaker(); }

  void on_record(const Record& record) override {
    output_.add(record);
    display_.add(record);
    tracer_.add(record);
    watch_.add(record);
    if (shard_) shard_->add(record);
    if (record.error) explain(*record.error);
  }

  void on_session(const SessionRecord& session) override {
    output_.add(session);
    tracer_.add(session);
    if (shard_) shard_->add(session);
  }

  void on_progress(const engine::Progress& progress) override {
    if (const Instant time = now(); time - flushed_at_ >= 1s) {
      output_.flush();
      flushed_at_ = time;
    }
    display_.update(progress, course_.goal(progress.stage));
  }

  void on_stage_end(const StageResult& ended) override {
    display_.end_stage();
    profiler_.stop();
    StageResult result = ended;
    result.cache = watch_.cache_counts();
    output_.end_stage(result);
    const StageResult of_all = shard_ ? shard_->await_end(result) : result;
    if (!shard_ || shard_->leads()) tracer_.add(output_.info().load.stages[result.stage], of_all);
    watch_.end_stage(of_all, output_);
  }

  // Once the records cannot be saved, more load would only be wasted.
  bool wants_stop() override {
    return stop_signal() != 0 || output_.lost_output() || is_short_of_memory() ||
           (shard_ != nullptr && shard_->must_stop());
  }

 private:
  // Shows the first failure, and early ones that call for another setting.
  void explain(const RequestError& error) {
    constexpr std::uint64_t most_examined = 100;
    if (++failures_ > most_examined) return;
    const std::optional<std::string> remedy = wire::remedy_for(error, plan_);
    const bool is_new = remedy && remedies_.insert(*remedy).second;
    if (failures_ > 1 && !is_new) return;
    log::warning({.problem = fmt::format("a request failed: {}: {}", error.type, excerpt(error.message, 300)),
                  .hint = remedy.value_or("")});
  }

  const Plan& plan_;
  const Course& course_;
  report::RunOutput& output_;
  ServerWatch& watch_;
  engine::Tracer& tracer_;
  ShardRun* shard_;  // Null in a run of one process.
  Profiler profiler_{plan_.server};
  ProgressDisplay display_;
  Instant flushed_at_ = now();
  std::uint64_t failures_ = 0;
  std::set<std::string> remedies_;
};

// An open loop's need is not known ahead; running short then shows in the verdict.
void require_sockets(const Plan& plan, std::int64_t available) {
  const std::int64_t ends = plan.server.type == ServerType::sim ? 2 : 1;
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

void announce(const RunInfo& info, const workload::Workload& workload) {
  std::optional<std::uint64_t> requests;
  if (!info.load.sweep && !info.load.search) requests = 0;
  for (std::uint32_t stage = 0; stage < info.load.stages.size() && requests; ++stage) {
    const auto count = workload.request_count({.stage = stage});
    requests = count ? std::optional{*requests + *count} : std::nullopt;
  }
  const std::string servers = info.urls.empty() ? info.url : count_of(info.urls.size(), "server");
  log::info(fmt::format("Sending {} to {}: {}; {}", requests ? count_of(*requests, "request") : "requests",
                        info.server_type == ServerType::sim ? "the built-in simulator" : servers,
                        info.workload, summarize_load(info, workload)));
}

int exit_code(const report::RunOutcome& outcome, bool stopped_by_error, bool gate_failed) {
  if (stop_signal() != 0) return 128 + stop_signal();
  if (stopped_by_error || outcome.lost_output) return exit_error;
  if (outcome.successes == 0) return exit_nothing_succeeded;
  return gate_failed ? exit_gate_failed : exit_ok;
}

void run_within_memory(Course& course, RunObserver& observer, report::RunOutput& output) {
  try {
    course.run(observer, output);
  } catch (const std::bad_alloc&) {
    throw Error{out_of_memory()};
  }
  if (course.stop_cause() && is_short_of_memory()) throw Error{out_of_memory()};
}

int run_load(const RunConfig& config, const Plan& plan, std::span<const net::Endpoint> endpoints,
             const ModelText& text, ShardRun* shard) {
  Course course{plan, endpoints, text};
  const std::string workload =
      measures_performance(plan) ? course.workload().describe() : describe_accuracy(plan);
  const Instant anchor = shard ? shard->anchor() : now();
  RunInfo info{.version = std::string{version()},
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
               .workload = workload,
               .prompts_meant_cold = course.workload().is_meant_cold(),
               .ignore_eos = wire::asks_full_length(plan),
               .has_sessions = plan.data.sessions.has_value(),
               .load = course.known_load(),
               .accuracy = plan.accuracy,
               .report = plan.report,
               .config_yaml = config.saved_yaml(plan)};
  course.prepare(anchor);
  ServerWatch watch{plan, anchor, shard == nullptr || shard->leads()};
  Uploads uploads{plan, info.config_yaml};
  if (shard) shard->describe(info, course.workload());
  catch_stop_signals();
  reserve_memory();
  report::RunOutput output{info, plan.storage};
  if (shard) shard->begin(output);
  if (measures_performance(plan) && (!shard || shard->leads())) announce(info, course.workload());

  bool stopped_by_error = false;
  engine::Tracer tracer{plan, info.anchor};
  RunObserver observer{plan, course, output, watch, tracer, shard};
  try {
    run_within_memory(course, observer, output);
  } catch (const Error& error) {
    for (const Diagnostic& diagnostic : error.diagnostics()) log::error(diagnostic);
    stopped_by_error = true;
    if (shard) shard->stop_all(records::Halt::Cause::error, error.diagnostics().front());
  }
  log::set_status_line({});
  log_stop_signal();
  output.flush();
  tracer.finish();
  watch.finish(output);
  if (shard) return shard->finish(output);
  report::RunOutcome outcome = output.finish(::isatty(STDOUT_FILENO) == 1);
  if (output.folder() && !uploads.finish(*output.folder())) outcome.lost_output = true;
  const bool server_stopped_it = course.stop_cause() == engine::StopCause::breaker_open ||
                                 course.stop_cause() == engine::StopCause::server_gone;
  return exit_code(outcome, stopped_by_error,
                   server_stopped_it || outcome.missed_target || (config.strict && outcome.invalid));
}

int run_process(const RunConfig& config, ShardRun* shard) {
  Plan plan = config.plan;
  engine::trace_as_environment_asks(plan);
  if (shard && plan.tracing) plan.tracing->id_seed = shard->run_id();
  plan.load.cache.name_space = shard ? shard->run_id() : unrepeatable_seed();
  log::hide(plan.secrets);
  count_accuracy_rows(plan);
  const std::int64_t sockets = net::allow_many_descriptors();
  require_sockets(plan, sockets);
  if (plan.accuracy) require_sockets(plan_of_accuracy_phase(plan, 0), sockets);
  if (plan.server.type == ServerType::sim) {
    assume_simulator(plan.server);
    wire::fit_to_server(plan);
    const ModelText text = choose_model_text(plan);
    const OwnSimulator simulator{plan, text};
    plan.server.base_url = simulator.url();
    return run_load(config, plan, engine::endpoints_of(plan), text, shard);
  }
  const std::vector<net::Endpoint> endpoints = engine::endpoints_of(plan);
  discover_model(plan);
  wire::fit_to_server(plan);
  return run_load(config, plan, endpoints, choose_model_text(plan), shard);
}

}  // namespace

int run_benchmark(const RunConfig& config) { return run_process(config, nullptr); }

int run_shard(const RunConfig& config, Shard shard) {
  ShardRun run{config, shard};
  try {
    return run_process(run.config(), &run);
  } catch (const Error& error) {
    run.fail(error);
    throw;
  }
}

}  // namespace inferometer::cli
