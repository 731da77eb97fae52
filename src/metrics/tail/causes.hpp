#pragma once

#include <cstdint>

#include "metrics/tail/findings.hpp"
#include "metrics/tail/sampler.hpp"
#include "model/server_metrics.hpp"

namespace inferometer::metrics::tail {

// From the records alone.
StageTails find_causes(std::uint32_t stage, const Sample& sample);

// Adds the causes that only the servers' own metrics show, and drops those that merely followed from them.
void add_server_evidence(StageTails& stage, const ServerMetrics& server);

}  // namespace inferometer::metrics::tail
