#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "input/spool.hpp"
#include "metrics/bulk.hpp"

namespace inferometer::metrics {

// A tally with a `bulk()`, some of which may be on a shelf. So `content` is only for adding to.
template <class Content>
struct Shelved {
  Content content;
  input::Spool::Place latest;  // These bytes begin with the place of those before.
};

// Keeps the bulk of many tallies in a temporary file whenever they outgrow a budget together. Exact
// percentiles need every sample, and a thousand labels have too many for the memory. If the file cannot be
// written, it warns and leaves them be.
class Shelf {
 public:
  static constexpr std::size_t usual_budget = std::size_t{16} << 20U;

  explicit Shelf(std::size_t budget_bytes) : budget_{budget_bytes} {}

  // Follows each addition. The estimate decides only how often the memory is counted. `for_each` calls its
  // argument with every tally.
  void grew_by(std::size_t about_bytes, const auto& for_each) {
    uncounted_ += about_bytes;
    if (uncounted_ < budget_ / 4) return;
    uncounted_ = 0;
    std::size_t held = 0;
    for_each([&](auto& tally) { held += bytes_of(tally.content.bulk()); });
    if (held > budget_) for_each([&](auto& tally) { put(tally.content.bulk(), tally.latest); });
  }

  // Throws Error.
  template <class Content>
  Content whole(const Shelved<Content>& tally) const {
    Content content = tally.content;
    get(content.bulk(), tally.latest);
    return content;
  }

  static std::size_t bytes_of(std::span<Bulk* const> bulks);

 private:
  using Place = input::Spool::Place;

  void put(std::span<Bulk* const> bulks, Place& latest);
  void get(std::span<Bulk* const> bulks, Place latest) const;

  std::size_t budget_, uncounted_ = 0;
  std::optional<input::Spool> spool_;
  bool has_failed_ = false;
};

}  // namespace inferometer::metrics
