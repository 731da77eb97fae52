#include <array>
#include <utility>

#include "prompts/source.hpp"
#include "traces/point_items.hpp"

namespace inferometer::workload {

DataSource make_data(const DataInputs& inputs) {
  if (inputs.plan.data.indexed) return make_indexed_data(inputs);
  // In the order of DataType. The rest have only sessions.
  constexpr std::array makers{make_mock_data,          make_random_data,  make_synthetic_data,
                              make_shared_prefix_data, make_dataset_data, make_dataset_data,
                              make_dataset_data,       make_dataset_data, make_dataset_data,
                              make_visionarena_data};
  static_assert(makers.size() == static_cast<std::size_t>(DataType::conversation_replay));
  DataSource source = makers.at(static_cast<std::size_t>(inputs.plan.data.type))(inputs);
  if (inputs.plan.load.search && inputs.trace) source.items = items_of_point(std::move(source.items), inputs);
  return source;
}

}  // namespace inferometer::workload
