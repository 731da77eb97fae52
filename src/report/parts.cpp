#include "report/parts.hpp"

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "base/log.hpp"

namespace inferometer::report {

void Shelf::put(Bulks bulks, Place& latest) {
  const auto is_empty = [](const metrics::Bulk* bulk) { return bulk->bytes() == 0; };
  if (has_failed_ || std::ranges::all_of(bulks, is_empty)) return;
  std::string bytes;
  metrics::pack_items(bytes, std::vector{latest});
  for (const metrics::Bulk* bulk : bulks) {
    bytes += is_empty(bulk) ? '-' : '+';
    if (!is_empty(bulk)) bulk->pack(bytes);
  }
  try {
    if (!spool_) spool_.emplace("the samples of labels, adapters and URLs", input::Spool::Packing::none);
    latest = spool_->add(bytes);
    for (metrics::Bulk* bulk : bulks) bulk->drop();
  } catch (const Error& error) {
    has_failed_ = true;
    Diagnostic reason = error.diagnostics().front();
    reason.problem += "; they stay in memory";
    static std::atomic_flag has_warned;  // Each stage has a shelf of its own.
    if (!has_warned.test_and_set()) log::warning(reason);
  }
}

void Shelf::get(Bulks bulks, Place latest) const {
  while (latest.size > 0) {
    const std::string bytes = spool_->read(latest);
    std::string_view rest = bytes;
    std::vector<Place> earlier;
    metrics::unpack_items(rest, earlier);
    latest = earlier.front();
    for (metrics::Bulk* bulk : bulks) {
      const bool is_there = rest.front() == '+';
      rest.remove_prefix(1);
      if (is_there) bulk->unpack(rest);
    }
  }
}

}  // namespace inferometer::report
