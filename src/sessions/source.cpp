#include "sessions/source.hpp"

namespace inferometer::workload {

std::unique_ptr<const SessionSource> make_session_source(const DataInputs& inputs) {
  if (inputs.plan.data.sessions->trajectories) return make_trajectories(inputs);
  const DataType type = inputs.plan.data.type;
  if (type == DataType::conversation_replay) return make_conversation_replay(inputs);
  if (type == DataType::shared_prefix) return make_prefix_conversations(inputs);
  if (type == DataType::otel_trace_replay) return make_otel_sessions(inputs);
  if (type == DataType::weka_trace_replay) return make_weka_sessions(inputs);
  if (type == DataType::synthetic_agentic) return make_agent_sessions(inputs);
  return make_dataset_conversations(inputs);
}

}  // namespace inferometer::workload
