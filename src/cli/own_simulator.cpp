#include "cli/own_simulator.hpp"

#include "sim/profile.hpp"

namespace inferometer::cli {
namespace {

sim::Settings settings_for(const Plan& plan, const ModelText& text) {
  sim::Settings settings{.port = 0,
                         .model_names = {plan.server.model},
                         .tokenizer = text.tokenizer,
                         .chat_template = text.chat_template,
                         .seed = plan.seed};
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
  for (const AdapterShare& adapter : plan.load.adapters) settings.model_names.push_back(adapter.name);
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

OwnSimulator::OwnSimulator(const Plan& plan, const ModelText& text)
    : server_{settings_for(plan, text)}, thread_{[this] { server_.run(); }} {}

}  // namespace inferometer::cli
