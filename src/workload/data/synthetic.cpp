#include "core/error.hpp"
#include "workload/data/source.hpp"

namespace inferometer::workload {

DataSource make_synthetic_data(const DataInputs& /*inputs*/) {
  throw Error{"synthetic data is not built yet"};
}

}  // namespace inferometer::workload
