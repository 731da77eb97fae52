#include "metrics/tail/traits.hpp"

#include <cmath>
#include <functional>
#include <utility>

namespace inferometer::metrics::tail {

std::optional<double> value_of(Timing timing, const Row& row) {
  if (timing == Timing::request_latency) return row.waited + row.end;
  if (timing == Timing::ttft)
    return row.streamed ? std::optional<double>{row.waited + row.first} : std::nullopt;
  if (row.tpot <= 0) return std::nullopt;
  return timing == Timing::tpot ? row.tpot : row.pause;
}

Span span_of(Timing timing, const Row& row) {
  const Span pause{row.start + row.pause_from, row.start + row.pause_from + row.pause};
  const bool has_stalled = row.pause > 4 * row.tpot;
  if (timing == Timing::pause || (timing == Timing::tpot && has_stalled)) return pause;
  if (timing == Timing::tpot) return {row.start + row.first, row.start + row.end};
  if (timing == Timing::request_latency && has_stalled && row.pause > row.first) return pause;
  return {row.start - row.waited, row.start + row.first};
}

double delay_of(Cause cause, Timing timing, const Row& row) {
  if (timing == Timing::tpot || timing == Timing::pause) {
    // Tokens that wait unread take the time of the last of them.
    const bool is_ours = cause == Cause::client_lag && 2 * row.late_read >= row.pause;
    return is_ours ? std::min(row.late_read, row.pause) / repeats_of(timing, row) : 0;
  }
  if (cause == Cause::client_cap) return row.held ? row.waited : 0;
  if (cause == Cause::retries) return row.retry_wait;
  if (cause == Cause::new_connection) return row.connecting;
  return (row.held ? 0 : row.waited) + row.late_write + (timing == Timing::ttft ? row.late_first_read : 0);
}

std::vector<Suspect> suspects_of(Timing timing, const std::vector<const Row*>& rows, bool has_cached_counts) {
  std::vector<Suspect> suspects;
  const auto add = [&](Cause cause, Shape shape, const std::function<double(const Row&)>& of) {
    std::vector<double> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](const Row* row) { return of(*row); });
    if (std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end())
      suspects.push_back({cause, {shape, std::move(values)}});
  };
  const auto add_tag = [&](Cause cause, Row::Tag tag) {
    add(cause, Shape::named, [tag](const Row& row) { return row.tags.at(tag); });
  };
  const bool waits = timing == Timing::ttft || timing == Timing::request_latency;
  const bool decodes = timing != Timing::ttft;

  add_tag(Cause::replica, Row::upstream);
  add_tag(Cause::replica, Row::url);
  add(Cause::prompt_length, Shape::rising, &Row::prompt);
  if (timing == Timing::request_latency) add(Cause::output_length, Shape::rising, &Row::output);
  if (waits) {
    // In quarters, or the hit on a short system prompt would be the prompt's length over again.
    add(Cause::cache_miss, Shape::rising, [&](const Row& row) {
      return std::min(std::floor(4 * (1 - (has_cached_counts ? row.cached : row.reusable))), 3.0F) / 4;
    });
  }
  add_tag(Cause::adapter, Row::adapter);
  add_tag(Cause::model, Row::model);
  add_tag(Cause::route, Row::route);
  add_tag(Cause::tenant, Row::tenant);
  add_tag(Cause::workload, Row::label);
  add(Cause::long_prefill, Shape::rising, [&](const Row& row) {
    return std::max(waits ? row.prefill_at_start : 0, decodes ? row.prefill_in_pause : 0);
  });
  if (waits) {
    add(Cause::queue, Shape::rising, &Row::waiting);
    add(Cause::queue, Shape::rising, &Row::in_flight);
    add(Cause::new_connection, Shape::rising, &Row::connected);
  }
  if (timing == Timing::tpot) add(Cause::batch_size, Shape::rising, &Row::batch);
  add(Cause::time_window, Shape::windows, [&](const Row& row) {
    const Span span = span_of(timing, row);
    // Those that one halt held up are next to each other by their arrival, or by the middle of their pause.
    return span.from <= row.start ? row.start : (span.from + span.to) / 2;
  });
  return suspects;
}

}  // namespace inferometer::metrics::tail
