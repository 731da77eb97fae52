#include "compat/endpoints/config/blocks/blocks.hpp"
#include "config/writer.hpp"
#include "json/writer.hpp"

// The keys, of several blocks, that shape the result files.
namespace inferometer::compat::endpoints {

void read_results(const Node& settings, Plan& plan) {
  Node run_config{.kind = Node::Kind::map};
  for (const char* key :
       {"load_pattern", "warmup", "runtime.scheduler_random_seed", "runtime.dataloader_random_seed"})
    run_config.put(settings[key]);
  ToolPlan& tool = plan.report.tool.emplace(ToolPlan{.name = std::string{tool_name}, .needs_texts = true});
  tool.advice = {{"open_connections", "settings.client.warmup_connections"},
                 {"max_in_flight", "Raise settings.client.max_connections."},
                 {"drain_timeout", "raise the timeout under settings.drain, or set it to null"},
                 {"warmup_drain_timeout", "raise settings.drain.warmup_timeout_s"}};
  json::Writer out{tool.settings, json::Writer::Layout::one_line};
  out.object([&] {
    out.field("early_stopping", settings["early_stopping.enabled"].is_true());
    out.field("all_chunks", settings["client.stream_all_chunks"].is_true());
    out.field("loadgen_window", plan.load.type == LoadType::poisson &&
                                    settings["load_pattern.use_legacy_loadgen_qps_metrics"].is_true());
    out.field("run_config", to_json(run_config));
    out.key("advice").object([&] {
      for (const auto& [topic, words] : tool.advice) out.field(topic, words);
    });
  });
  tool.settings.pop_back();  // Its line break.
}

}  // namespace inferometer::compat::endpoints
