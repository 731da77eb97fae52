#include "compat/endpoints/results/early_stopping.hpp"

#include <boost/math/special_functions/beta.hpp>

namespace inferometer::compat::endpoints {

std::optional<std::uint64_t> early_stopping_place(std::uint64_t count, double percentile) {
  // Whether it would be a surprise to find no more than so many values above the true percentile.
  const auto is_unlikely = [&](std::uint64_t above) {
    return boost::math::ibeta(static_cast<double>(count - above), static_cast<double>(above + 1),
                              percentile / 100) < 0.01;
  };
  std::uint64_t unlikely = 0;
  std::uint64_t likely = count;
  while (unlikely + 1 < likely) {
    const std::uint64_t middle = unlikely + (likely - unlikely) / 2;
    (is_unlikely(middle) ? unlikely : likely) = middle;
  }
  return unlikely == 0 ? std::nullopt : std::optional{count - unlikely};
}

}  // namespace inferometer::compat::endpoints
