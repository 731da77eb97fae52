#include "config/endpoints/blocks/blocks.hpp"
#include "config/writer.hpp"
#include "model/plan/endpoints_reports.hpp"

// The keys, of several blocks, that shape the result files.
namespace inferometer::config::endpoints {

void read_results(const Node& settings, Plan& plan) {
  Node run_config{.kind = Node::Kind::map};
  for (const char* key :
       {"load_pattern", "warmup", "runtime.scheduler_random_seed", "runtime.dataloader_random_seed"})
    run_config.put(settings[key]);
  EndpointsReports reports;
  reports.early_stopping = settings["early_stopping.enabled"].is_true();
  reports.all_chunks = settings["client.stream_all_chunks"].is_true();
  reports.loadgen_window = plan.load.type == LoadType::poisson &&
                           settings["load_pattern.use_legacy_loadgen_qps_metrics"].is_true();
  reports.run_config = to_json(run_config);
  plan.report.endpoints = std::make_shared<EndpointsReports>(std::move(reports));
}

}  // namespace inferometer::config::endpoints
