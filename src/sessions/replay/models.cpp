#include "sessions/replay/models.hpp"

namespace inferometer::workload {

std::string served_model(const RecordedSessionsPlan& plan, const std::string& recorded) {
  if (!plan.static_model.empty()) return plan.static_model;
  const auto mapped = plan.model_mapping.find(recorded);
  return mapped == plan.model_mapping.end() ? "" : mapped->second;
}

std::set<std::string> replay_models(const Plan& plan) {
  if (!plan.data.sessions) return {};
  const RecordedSessionsPlan& recorded = plan.data.sessions->recorded;
  if (!recorded.static_model.empty()) return {recorded.static_model};
  std::set<std::string> models;
  for (const auto& [from, to] : recorded.model_mapping) models.insert(to);
  return models;
}

}  // namespace inferometer::workload
