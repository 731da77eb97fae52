#include "core/error.hpp"
#include "workload/data/source.hpp"

namespace inferometer::workload {

DataSource make_shared_prefix_data(const DataInputs& /*inputs*/) {
  throw Error{"shared_prefix data is not built yet"};
}

}  // namespace inferometer::workload
