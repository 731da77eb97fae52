#include "study/selftest/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <functional>
#include <unordered_map>

#include "config/config.hpp"
#include "report/tally.hpp"
#include "run/own_simulator.hpp"
#include "run/sender.hpp"
#include "sim/server/token_log.hpp"
#include "wire/body_writer.hpp"

namespace inferometer::study::selftest {
namespace {

using metrics::Quantity;

constexpr std::array<double, 2> percentiles{50, 99};

// What a simulator saw, by its own clock.
struct Witness {
  void add(const sim::LogEntry& entry) {
    if (entry.writes.empty() || !entry.first_token_due) return;
    ttft.emplace(std::hash<std::string>{}(*entry.body), entry.writes.front().at - entry.arrival);
    Instant due = *entry.first_token_due;
    for (const auto& [at, count] : entry.writes) {
      tokens += count;
      late += at - due >= token_gap ? count : 0;
      due += count * token_gap;
    }
  }

  std::unordered_map<std::size_t, Duration> ttft;  // By the hash of the request's body.
  std::int64_t tokens = 0, late = 0;
};

class Collector final : public run::Observer {
 public:
  explicit Collector(const Plan& plan)
      : info_{.streaming = true, .load = plan.load, .report = plan.report},
        keeps_ttft_{plan.load.type != LoadType::concurrent} {}

  void on_record(const Record& record) override {
    tally_.add(record);
    if (keeps_ttft_ && !record.chunks.empty())
      ttft_.emplace(record.id.index, record.chunks.front().at - record.start);
    if (record.error && failure_.empty()) failure_ = record.error->message;
  }
  void on_stage_end(const StageResult& result) override { info_.results.push_back(result); }

  report::Section summary() { return tally_.sections().summary; }
  const std::unordered_map<std::uint64_t, Duration>& ttft() const { return ttft_; }  // By index.
  const std::string& failure() const { return failure_; }

 private:
  RunInfo info_;
  bool keeps_ttft_;
  report::Tally tally_{info_};
  std::unordered_map<std::uint64_t, Duration> ttft_;
  std::string failure_;
};

// The seed fixes the bodies, so they are built again here and not kept during the load.
std::optional<metrics::Stats> ttft_error(const Plan& plan, const workload::Workload& workload,
                                         const Collector& client, const Witness& server) {
  if (server.ttft.empty()) return std::nullopt;
  const wire::BodyWriter bodies{plan};
  metrics::Samples errors;
  const auto sequencer = workload.start_stage({});
  while (const auto ticket = sequencer->next()) {
    const Request request = workload.build(*ticket);
    const auto ours = client.ttft().find(request.id.index);
    const auto theirs = server.ttft.find(std::hash<std::string>{}(bodies.body(request)));
    if (ours != client.ttft().end() && theirs != server.ttft.end())
      errors.add(std::abs(to_seconds(ours->second - theirs->second)));
  }
  return errors.stats(percentiles);
}

void judge(Trial& trial, const report::Section& summary, const Collector& client, const Witness& server) {
  const auto& reasons = summary.validity.reasons;
  const auto own =
      std::ranges::find_if(reasons, [](const auto& reason) { return reason.code.starts_with("client_"); });
  if (own != reasons.end()) {
    trial.outcome = Trial::Outcome::client_behind;
    trial.reason = own->message.substr(0, own->message.find(". ")) + '.';
  } else if (!client.failure().empty()) {
    trial.outcome = Trial::Outcome::failed;
    trial.reason = fmt::format("A request failed: {}.", client.failure());
  } else if (server.late * 10 > server.tokens) {
    trial.outcome = Trial::Outcome::simulator_behind;
    trial.reason = "The simulator fell behind before the client did.";
  }
}

Plan plan_of(const std::string& load, std::int64_t output_tokens, Duration gap) {
  const std::string yaml = fmt::format(R"(
server: {{type: sim}}
api: {{streaming: true}}
data:
  type: random
  input_distribution: {{type: fixed, mean: {0}, min: {0}, max: {0}}}
  output_distribution: {{type: fixed, mean: {1}, min: {1}, max: {1}}}
load: {{base_seed: 1, request_timeout: 10, {2}}}
)",
                                       prompt_tokens, output_tokens, load);
  config::Findings findings;
  Plan plan = config::load({.documents = {{"selftest", yaml}}}, findings).plan;
  plan.server.sim = {.time_to_first_token = gap, .inter_token_latency = gap, .max_num_seqs = 100'000};
  run::assume_simulator(plan.server);
  return plan;
}

std::optional<Trial> try_plan(Plan plan, const std::stop_token& stop) {
  const int threads = engine::default_threads();
  const run::ModelText text = run::choose_model_text(plan);
  std::vector<Witness> witnesses(static_cast<std::size_t>(threads));
  std::deque<run::OwnSimulator> simulators;
  for (Witness& witness : witnesses) {
    std::function<void(const sim::LogEntry&)> note;
    if (plan.load.type != LoadType::concurrent) note = [&witness](const auto& entry) { witness.add(entry); };
    simulators.emplace_back(plan, text, note);
  }
  plan.server.base_url = simulators.front().url();
  for (std::size_t i = 1; i < simulators.size(); ++i) plan.server.other_urls.push_back(simulators[i].url());

  const workload::Workload workload{plan, text.tokenizer, text.chat_template};
  Collector client{plan};
  run::send_only(plan, text, client, stop);
  simulators.clear();
  if (stop.stop_requested()) return std::nullopt;

  Witness server;
  for (Witness& witness : witnesses) {
    server.ttft.merge(witness.ttft);
    server.tokens += witness.tokens;
    server.late += witness.late;
  }
  const report::Section summary = client.summary();
  const metrics::Figures& figures = summary.figures;
  Trial trial;
  trial.requests_per_second = metrics::per_second(
      static_cast<double>(figures.counts[metrics::Count::successes]), figures.windows.all);
  trial.ttft_error = ttft_error(plan, workload, client, server);
  trial.send_lateness = figures.stats[Quantity::send_lateness];
  trial.kernel_timestamps = figures.timestamp_source() == "kernel";
  trial.lacked_sockets = figures.counts[metrics::Count::lacked_socket] > 0;
  // Over the time in which requests started, as the replies' tail would dilute it.
  if (summary.client) trial.cores = summary.client->cpu_seconds / to_seconds(*plan.load.stages[0].duration);
  judge(trial, summary, client, server);
  return trial;
}

}  // namespace

std::optional<Trial> try_streams(std::int64_t tokens_per_second, Duration length,
                                 const std::stop_token& stop) {
  const std::string load = fmt::format("type: poisson, stages: [{{rate: {}, duration: {}}}]",
                                       tokens_per_second / streamed_tokens, to_seconds(length));
  std::optional<Trial> trial = try_plan(plan_of(load, streamed_tokens, token_gap), stop);
  if (trial) trial->asked_tokens_per_second = tokens_per_second;
  return trial;
}

std::optional<Trial> try_short_requests(Duration length, const std::stop_token& stop) {
  const std::string load = fmt::format("type: concurrent, stages: [{{concurrency_level: {}, duration: {}}}]",
                                       short_in_flight * engine::default_threads(), to_seconds(length));
  return try_plan(plan_of(load, 1, 0s), stop);
}

}  // namespace inferometer::study::selftest
