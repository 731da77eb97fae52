#pragma once

#include "metrics/validity_checks.hpp"

// The validity checks of constrained replies.
namespace inferometer::metrics {

Finding constraint_ignored(const StageEvidence& stage);
Finding replies_truncated(const StageEvidence& stage);
Finding replies_unchecked(const StageEvidence& stage);

}  // namespace inferometer::metrics
