#include "core/error.hpp"
#include "workload/data/source.hpp"

namespace inferometer::workload {

DataSource make_dataset_data(const DataInputs& /*inputs*/) { throw Error{"dataset data is not built yet"}; }

}  // namespace inferometer::workload
