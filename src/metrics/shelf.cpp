#include "metrics/shelf.hpp"

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"

namespace inferometer::metrics {

std::size_t Shelf::bytes_of(std::span<Bulk* const> bulks) {
  std::size_t bytes = 0;
  for (const Bulk* bulk : bulks) bytes += bulk->bytes();
  return bytes;
}

void Shelf::put(std::span<Bulk* const> bulks, Place& latest) {
  const auto is_empty = [](const Bulk* bulk) { return bulk->bytes() == 0; };
  if (has_failed_ || bytes_of(bulks) == 0) return;
  std::string bytes;
  pack_items(bytes, std::vector{latest});
  for (const Bulk* bulk : bulks) {
    bytes += is_empty(bulk) ? '-' : '+';
    if (!is_empty(bulk)) bulk->pack(bytes);
  }
  try {
    if (!spool_)
      spool_.emplace("the samples of labels, adapters, URLs and turns", input::Spool::Packing::none);
    latest = spool_->add(bytes);
    for (Bulk* bulk : bulks) bulk->drop();
  } catch (const Error& error) {
    has_failed_ = true;
    Diagnostic reason = error.diagnostics().front();
    reason.problem += "; they stay in memory";
    static std::atomic_flag has_warned;  // Each stage has a shelf of its own.
    if (!has_warned.test_and_set()) log::warning(reason);
  }
}

void Shelf::get(std::span<Bulk* const> bulks, Place latest) const {
  while (latest.size > 0) {
    const std::string bytes = spool_->read(latest);
    std::string_view rest = bytes;
    std::vector<Place> earlier;
    unpack_items(rest, earlier);
    latest = earlier.front();
    for (Bulk* bulk : bulks) {
      const bool is_there = rest.front() == '+';
      rest.remove_prefix(1);
      if (is_there) bulk->unpack(rest);
    }
  }
}

}  // namespace inferometer::metrics
