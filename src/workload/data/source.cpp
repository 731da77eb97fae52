#include "workload/data/source.hpp"

#include <array>

namespace inferometer::workload {

DataSource make_data(const DataInputs& inputs) {
  // In the order of DataType.
  constexpr std::array makers{make_mock_data, make_random_data};
  static_assert(makers.size() == names_of(DataType{}).size());
  return makers.at(static_cast<std::size_t>(inputs.plan.data.type))(inputs);
}

}  // namespace inferometer::workload
