#include "metrics/timeline.hpp"

#include <algorithm>
#include <utility>

#include "metrics/request_figures.hpp"

namespace inferometer::metrics {

void Timeline::Slice::merge(const Slice& other) {
  for (const auto sum : {&Slice::due, &Slice::started, &Slice::succeeded, &Slice::failed, &Slice::ended,
                         &Slice::tokens, &Slice::ends_less_starts, &Slice::ttfts, &Slice::ttft_sum}) {
    this->*sum += other.*sum;
  }
  ttft_max = std::max(ttft_max, other.ttft_max);
}

// Widens first, while the slices in use still fit the ring.
void Timeline::cover(Duration from, Duration to) {
  if (from >= first_ && to <= last_) return;
  from = std::min(from, first_);
  to = std::max(to, last_);
  while (number_of(to) - number_of(from) >= max_slices) widen();
  first_ = from;
  last_ = to;
}

void Timeline::add(const Record& record, const RequestFigures& request) {
  const auto [from, to] = std::minmax({record.due, record.start, record.end});
  cover(from, to);
  ++requests_;
  ++at(record.due).due;
  Slice& start = at(record.start);
  ++start.started;
  start.ends_less_starts -= to_seconds(record.start);
  Slice& end = at(record.end);
  ++end.ended;
  end.ends_less_starts += to_seconds(record.end);
  if (record.outcome == Outcome::failure) ++end.failed;
  if (record.outcome != Outcome::success) return;

  ++end.succeeded;
  add_tokens(record, request);
  if (record.chunks.empty()) return;
  const double ttft = to_seconds(record.chunks.front().at - asked_at(record));
  start.merge({.ttfts = 1, .ttft_sum = ttft, .ttft_max = ttft});
}

// The reply's count is shared among its chunks, so that the total is the reports'.
void Timeline::add_tokens(const Record& record, const RequestFigures& request) {
  if (!request.output_tokens) return;
  has_tokens_ = true;
  const auto total = static_cast<double>(*request.output_tokens);
  if (record.chunks.empty()) {
    at(record.end).tokens += total;
    return;
  }
  if (record.even_chunks) {
    add_even_tokens(record.chunks);
    return;
  }
  const double scale = total / static_cast<double>(request.streamed_tokens);
  for (auto chunk = record.chunks.begin(); chunk != record.chunks.end();) {
    const std::int64_t number = number_of(std::clamp(chunk->at, first_, last_));
    const Duration from = number * width_;
    std::uint64_t tokens = chunk->tokens;
    while (++chunk != record.chunks.end() && chunk->at >= from && chunk->at < from + width_)
      tokens += chunk->tokens;
    slice(number).tokens += scale * static_cast<double>(tokens);
  }
}

void Timeline::add_even_tokens(std::span<const Chunk> runs) {
  Duration from = std::clamp(runs.front().at, first_, last_);
  std::int64_t number = number_of(from);
  for (const Chunk& run : runs) {
    const Duration to = std::clamp(run.at, from, last_);
    double left = run.tokens;
    for (Duration edge = (number + 1) * width_; edge <= to; edge += width_) {
      const double part = left * to_seconds(edge - from) / to_seconds(to - from);
      slice(number++).tokens += part;
      left -= part;
      from = edge;
    }
    slice(number).tokens += left;
    from = to;
  }
}

std::int64_t Timeline::number_of(Duration time) const {
  return time / width_ - (time % width_ < Duration::zero() ? 1 : 0);
}

void Timeline::widen() {
  const std::vector<Slice> narrow = std::exchange(ring_, std::vector<Slice>(ring_size));
  for (std::int64_t number = number_of(first_); requests_ > 0 && number <= number_of(last_); ++number)
    slice(number >> 1).merge(narrow[static_cast<std::uint64_t>(number) % ring_size]);
  width_ *= 2;
}

std::vector<Moment> Timeline::moments() const {
  if (requests_ == 0) return {};
  constexpr std::int64_t fewest_slices = 24;
  constexpr std::int64_t requests_a_slice = 20;
  Timeline wide = *this;
  while (wide.count() > std::max(fewest_slices, requests_ / requests_a_slice)) wide.widen();

  std::vector<Moment> moments;
  double level = 0;
  for (std::int64_t number = wide.number_of(first_); number <= wide.number_of(last_); ++number) {
    const Slice& slice = wide.slice(number);
    const double from = to_seconds(number * wide.width_);
    const double width = to_seconds(wide.width_);
    const double change = slice.started - slice.ended;
    const double busy = level * width + change * (from + width) + slice.ends_less_starts;
    level += change;
    Moment& moment = moments.emplace_back(Moment{.from = from,
                                                 .to = from + width,
                                                 .due = slice.due / width,
                                                 .started = slice.started / width,
                                                 .succeeded = slice.succeeded / width,
                                                 .failed = slice.failed / width,
                                                 .in_flight = std::max(busy, 0.0) / width});
    if (has_tokens_) moment.output_tokens = slice.tokens / width;
    if (slice.ttfts == 0) continue;
    moment.mean_ttft = slice.ttft_sum / slice.ttfts;
    moment.max_ttft = slice.ttft_max;
  }
  return moments;
}

}  // namespace inferometer::metrics
