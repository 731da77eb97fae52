#include "cli/own_simulator.hpp"

namespace inferometer::cli {
namespace {

sim::Settings settings_for(const Plan& plan, const ModelText& text) {
  sim::Settings settings{.port = 0,
                         .model_names = {plan.server.model},
                         .tokenizer = text.tokenizer,
                         .chat_template = text.chat_template,
                         .seed = plan.seed,
                         .time_to_first_token = plan.server.sim.time_to_first_token,
                         .inter_token_latency = plan.server.sim.inter_token_latency};
  settings.max_model_len = plan.server.max_model_len.value_or(settings.max_model_len);
  settings.max_num_seqs = plan.server.sim.max_num_seqs.value_or(settings.max_num_seqs);
  for (const AdapterShare& adapter : plan.load.adapters) settings.model_names.push_back(adapter.name);
  return settings;
}

}  // namespace

void assume_simulator(ServerPlan& server) {
  if (server.model.empty()) server.model = "sim";
  if (!server.max_model_len) server.max_model_len = sim::default_max_model_len;
}

OwnSimulator::OwnSimulator(const Plan& plan, const ModelText& text)
    : server_{settings_for(plan, text)}, thread_{[this] { server_.run(); }} {}

}  // namespace inferometer::cli
