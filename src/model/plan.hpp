#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "model/plan/bucket.hpp"
#include "model/plan/data.hpp"
#include "model/plan/load.hpp"
#include "model/plan/report.hpp"
#include "model/plan/server.hpp"
#include "model/plan/server_metrics.hpp"
#include "model/plan/tracing.hpp"

namespace inferometer {

struct AccuracyPlan;
struct FleetPlan;

// Everything that decides what a run does: checked, with defaults filled in, and free of config syntax.
struct Plan {
  Seed seed = 0;
  ApiPlan api;
  ServerPlan server;
  TokenizerPlan tokenizer;
  DataPlan data;
  LoadPlan load;
  std::shared_ptr<const AccuracyPlan> accuracy;  // Null if no reply is scored.
  std::shared_ptr<const FleetPlan> fleet;        // Null unless the run is predicted.
  ReportPlan report;
  StoragePlan storage;
  std::vector<BucketPlan> buckets;
  std::optional<ServerMetricsPlan> server_metrics;
  std::optional<TracingPlan> tracing;
  std::vector<std::string> secrets;  // Keys, tokens and credential headers, to keep out of files and logs.
  bool strict = true;                // An invalid run fails its gate.
  // The text of config.yaml, given the plan with what the server has told filled in.
  std::function<std::string(const Plan& resolved)> saved_config;
};

}  // namespace inferometer
