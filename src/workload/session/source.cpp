#include "workload/session/source.hpp"

namespace inferometer::workload {

std::unique_ptr<const SessionSource> make_session_source(const DataInputs& inputs) {
  const DataType type = inputs.plan.data.type;
  if (type == DataType::conversation_replay) return make_conversation_replay(inputs);
  if (type == DataType::shared_prefix) return make_prefix_conversations(inputs);
  return make_dataset_conversations(inputs);
}

}  // namespace inferometer::workload
