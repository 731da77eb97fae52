#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "metrics/tail/findings.hpp"
#include "metrics/tail/fits.hpp"
#include "metrics/tail/sampler.hpp"

// Private to this folder. What may make a request slow in each timing.
namespace inferometer::metrics::tail {

std::optional<double> value_of(Timing timing, const Row& row);

// How many times a timing is paid in one request.
inline double repeats_of(Timing timing, const Row& row) {
  return timing == Timing::tpot ? std::max(row.output - 1.0, 1.0) : 1;
}

// When the request was slow, if it was.
Span span_of(Timing timing, const Row& row);

// The part of a timing that the client saw go to `cause`.
double delay_of(Cause cause, Timing timing, const Row& row);

struct Suspect {
  Cause cause;
  Trait trait;
};

// Those that differ among `rows`, in the order of their causes.
std::vector<Suspect> suspects_of(Timing timing, const std::vector<const Row*>& rows, bool has_cached_counts);

}  // namespace inferometer::metrics::tail
