#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

// Python's indices, which count from the end if they are negative. JMESPath has the same.
namespace inferometer::expr {

inline std::optional<std::size_t> position(std::int64_t index, std::size_t size) {
  const auto at = static_cast<std::size_t>(index < 0 ? index + static_cast<std::int64_t>(size) : index);
  return at < size ? std::optional{at} : std::nullopt;
}

// Visits the positions of [start:stop:step]. `step` is not zero, and is safe to add to `size`.
void visit_slice(std::int64_t size, std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
                 std::int64_t step, const auto& visit) {
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t fallback) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : fallback;
  };
  const std::int64_t end = bound(stop, step > 0 ? highest : lowest);
  for (std::int64_t i = bound(start, step > 0 ? lowest : highest); step > 0 ? i < end : i > end; i += step)
    visit(static_cast<std::size_t>(i));
}

}  // namespace inferometer::expr
