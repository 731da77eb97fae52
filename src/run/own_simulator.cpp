#include "run/own_simulator.hpp"

#include <algorithm>
#include <utility>

#include "sessions/replay/models.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::run {
namespace {

sim::Settings settings_for(const Plan& plan, const ModelText& text,
                           std::function<void(const sim::LogEntry&)> on_log_entry) {
  sim::Settings settings{.port = 0,
                         .model_names = {plan.server.model},
                         .tokenizer = text.tokenizer,
                         .chat_template = text.chat_template,
                         .seed = plan.seed};
  settings.on_log_entry = std::move(on_log_entry);
  for (const std::string& name : workload::replay_models(plan)) {
    if (name != plan.server.model) settings.model_names.push_back(name);
  }
  const SimPlan& sim = plan.server.sim;
  if (sim.profile.empty()) {
    settings.scheduler.delays.prefill.fixed = sim.time_to_first_token;
    settings.scheduler.delays.inter_token.mean = sim.inter_token_latency;
  } else {
    const sim::Profile profile = sim::load_profile(sim.profile);
    sim::announce(profile);
    settings.scheduler = profile.scheduler;
  }
  settings.max_model_len = plan.server.max_model_len.value_or(settings.max_model_len);
  settings.scheduler.slots = sim.max_num_seqs.value_or(settings.scheduler.slots);
  settings.scheduler.adapter_slots = std::max<std::int64_t>(std::ssize(plan.load.adapters), 1);
  for (const AdapterShare& adapter : plan.load.adapters) {
    if (adapter.name != plan.server.model) settings.http.adapters.add({adapter.name}, settings.model_names);
  }
  return settings;
}

}  // namespace

void assume_simulator(ServerPlan& server) {
  if (server.model.empty()) server.model = "sim";
  if (server.sim.profile.empty()) {
    server.max_model_len = server.max_model_len.value_or(sim::default_max_model_len);
  } else {
    server.max_model_len = sim::context_length(sim::load_profile(server.sim.profile), server.max_model_len);
  }
}

OwnSimulator::OwnSimulator(const Plan& plan, const ModelText& text,
                           std::function<void(const sim::LogEntry&)> on_log_entry)
    : server_{settings_for(plan, text, std::move(on_log_entry))}, thread_{[this] { server_.run(); }} {}

}  // namespace inferometer::run
