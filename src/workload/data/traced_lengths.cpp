#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/log.hpp"
#include "core/text.hpp"
#include "workload/data/lengths.hpp"
#include "workload/trace/trace.hpp"

namespace inferometer::workload {
namespace {

Lengths at_least(Lengths least, Lengths lengths) {
  return {std::max(least.input, lengths.input), std::max(least.output, lengths.output)};
}

class Reader final : public ItemReader {
 public:
  Reader(std::unique_ptr<TraceRows> rows, Lengths least) : rows_{std::move(rows)}, least_{least} {}

  std::optional<Item> next() override {
    const std::optional<TraceRow> row = rows_->next();
    if (!row) return std::nullopt;
    return Item{at_least(least_, row->lengths), row->line};
  }

 private:
  std::unique_ptr<TraceRows> rows_;
  Lengths least_;
};

class TracedLengths final : public ItemSource {
 public:
  TracedLengths(std::shared_ptr<const Trace> trace, Lengths least)
      : trace_{std::move(trace)}, least_{least}, bounds_{trace_->bounds()} {
    if (at_least(least_, bounds_.least) != bounds_.least) account_for_short_rows();
  }

  std::unique_ptr<ItemReader> read(std::uint32_t /*stage*/) const override {
    return std::make_unique<Reader>(trace_->replay(), least_);
  }

  std::optional<LengthBounds> bounds() const override { return bounds_; }
  std::string file() const override { return trace_->plan().file; }

  std::string describe() const override {
    const std::string text =
        fmt::format("sized by {} of {}", count_of(trace_->size(), "row"), trace_->describe());
    return raised_ == 0 ? text : fmt::format("{} ({} raised to the minimum)", text, with_commas(raised_));
  }

 private:
  void account_for_short_rows() {
    bounds_ = {};
    std::uint64_t first_line = 0;
    const std::unique_ptr<TraceRows> rows = trace_->replay();
    while (const std::optional<TraceRow> row = rows->next()) {
      const Lengths sent = at_least(least_, row->lengths);
      bounds_.include(sent);
      if (sent != row->lengths && raised_++ == 0) first_line = row->line;
    }
    log::warning({file(), first_line,
                  fmt::format("raised {}, starting with this one, to the minimum of {} in and 1 out",
                              count_of(raised_, "row"), count_of(least_.input, "token")),
                  "servers refuse an empty prompt or reply; remove such rows to leave them out"});
  }

  std::shared_ptr<const Trace> trace_;
  Lengths least_;
  LengthBounds bounds_;
  std::uint64_t raised_ = 0;
};

}  // namespace

std::unique_ptr<const ItemSource> traced_lengths(std::shared_ptr<const Trace> trace,
                                                 std::int64_t shortest_prompt) {
  return std::make_unique<TracedLengths>(std::move(trace), Lengths{shortest_prompt, 1});
}

}  // namespace inferometer::workload
