#pragma once

#include "prompts/source.hpp"

namespace inferometer::workload {

// The rows of `source` with drawn lengths, to which the text of each is repeated or cut.
DataSource resized(DataSource source, const DataInputs& inputs);

}  // namespace inferometer::workload
