#include "core/error.hpp"
#include "workload/data/source.hpp"

namespace inferometer::workload {

DataSource make_visionarena_data(const DataInputs& /*inputs*/) {
  throw Error{"visionarena data is not built yet"};
}

}  // namespace inferometer::workload
