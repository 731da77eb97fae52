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

void Timeline::add(const Record& record) {
  first_ = std::min({first_, record.due, record.start, record.end});
  last_ = std::max({last_, record.due, record.start, record.end});
  while (count() > max_slices) widen();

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
  add_tokens(record);
  if (record.chunks.empty()) return;
  const double ttft = to_seconds(record.chunks.front().at - asked_at(record));
  start.merge({.ttfts = 1, .ttft_sum = ttft, .ttft_max = ttft});
}

// The reply's count is shared among its chunks, so that the total is the reports'.
void Timeline::add_tokens(const Record& record) {
  const RequestFigures request = figures_of(record);
  if (!request.output_tokens) return;
  has_tokens_ = true;
  const auto total = static_cast<double>(*request.output_tokens);
  if (record.chunks.empty()) {
    at(record.end).tokens += total;
    return;
  }
  const double scale = total / static_cast<double>(request.streamed_tokens);
  for (const Chunk& chunk : record.chunks)
    at(std::clamp(chunk.at, first_, last_)).tokens += scale * chunk.tokens;
}

std::int64_t Timeline::number_of(Duration time) const {
  return time / width_ - (time % width_ < Duration::zero() ? 1 : 0);
}

void Timeline::widen() {
  for (const auto& [number, slice] : std::exchange(slices_, {})) slices_[number >> 1].merge(slice);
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
    const Slice& slice = wide.slices_[number];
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
