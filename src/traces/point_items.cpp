#include "traces/point_items.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "prompts/text/shuffled.hpp"
#include "traces/trace.hpp"

namespace inferometer::workload {
namespace {

// What its rows share in a cache depends on their order, so it is sent whole.
bool keeps_order(const Trace& trace) {
  return trace.block_size() || trace.has_text() || trace.has_requests();
}

std::unique_ptr<ItemReader> in_laps(const ItemSource& rows) {
  return stream_of([&rows, lap = rows.read(0), laps = std::uint64_t{0}]() mutable {
    std::optional<Item> item = lap->next();
    if (!item) {
      ++laps;
      lap = rows.read(0);
      item = lap->next();
    }
    if (item) item->pass.number = laps;
    return item;
  });
}

// Each round takes one row from every band of sizes, in a random order.
std::unique_ptr<ItemReader> drawn_by_band(const std::vector<Item>& by_size, Rng rng) {
  return numbered_items([&by_size, rng](std::uint64_t index) {
    constexpr std::uint64_t bands = 32;
    const std::uint64_t band = shuffled(index % bands, bands, rng.fork("order").fork(index / bands));
    const std::uint64_t rows = by_size.size();
    return by_size[(band * rows + rng.fork(index).below(rows)) / bands];
  });
}

// An even sample, lightest first. Prompts and replies weigh the same on average.
std::vector<Item> sorted_by_size(const ItemSource& rows, std::uint64_t count) {
  const std::uint64_t step = count / 100'000 + 1;
  std::vector<Item> items;
  double input = 1;
  double output = 1;
  const std::unique_ptr<ItemReader> reader = rows.read(0);
  for (std::uint64_t row = 0; std::optional<Item> item = reader->next(); ++row) {
    if (Rng{row}.below(step) != 0) continue;
    input += static_cast<double>(item->lengths.input);
    output += static_cast<double>(item->lengths.output);
    items.push_back(std::move(*item));
  }
  if (items.empty()) fail_as_changed(rows.file);
  std::ranges::stable_sort(items, {}, [&](const Item& item) {
    return static_cast<double>(item.lengths.input) / input +
           static_cast<double>(item.lengths.output) / output;
  });
  return items;
}

}  // namespace

std::optional<std::uint64_t> requests_of_point(const StagePlan& point, const Trace& trace) {
  if (!keeps_order(trace) || !point.num_requests) return point.num_requests;
  const std::uint64_t laps = (*point.num_requests + trace.size() - 1) / trace.size();
  return laps * trace.size();
}

ItemSource items_of_point(ItemSource rows, const DataInputs& inputs) {
  if (keeps_order(*inputs.trace)) {
    rows.read = [once = rows](std::uint32_t /*stage*/) { return in_laps(once); };
  } else {
    rows.read = [by_size = sorted_by_size(rows, inputs.trace->size()),
                 seed = inputs.plan.seed](std::uint32_t stage) {
      return drawn_by_band(by_size, rng_for(seed, "rows of a point", stage));
    };
  }
  return rows;
}

}  // namespace inferometer::workload
