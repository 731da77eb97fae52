#include "workload/session/source.hpp"

#include <fmt/core.h>

#include "core/error.hpp"

namespace inferometer::workload {

std::unique_ptr<const SessionSource> make_session_source(const DataInputs& inputs) {
  const DataType type = inputs.plan.data.type;
  throw Error{fmt::format("{} data has no sessions", name_of(type))};
}

}  // namespace inferometer::workload
