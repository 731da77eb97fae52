#include "remote/otlp/exporter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"

namespace inferometer::remote::otlp {
namespace {

// The longest that a collector's own requests to wait can hold up a batch, and the exit.
constexpr Duration batch_patience = 5min, exit_patience = 1min;

// About what it takes in memory, which is more than on the wire.
std::size_t bytes_of(const Span& span) {
  std::size_t bytes = sizeof span + span.name.size() + (span.error ? span.error->size() : 0);
  for (const Attribute& attribute : span.attributes) {
    const auto* text = std::get_if<std::string>(&attribute.value);
    bytes += sizeof attribute + attribute.key.size() + (text ? text->size() : 0);
  }
  return bytes;
}

}  // namespace

Exporter::Exporter(Batching batching, Transport transport, std::function<void()> prepare_thread)
    : batching_{batching},
      transport_{std::move(transport)},
      thread_{[this, prepare = std::move(prepare_thread)](const std::stop_token& stop) {
        prepare();
        run(stop);
      }} {}

void Exporter::add(Span span) {
  const std::size_t bytes = bytes_of(span);
  const std::scoped_lock lock{mutex_};
  if (queue_.size() >= batching_.queue_spans || queued_bytes_ + bytes > batching_.queue_bytes) {
    ++counts_.dropped;
    return;
  }
  queue_.push_back(std::move(span));
  queued_bytes_ += bytes;
  if (has_full_batch()) changed_.notify_all();
}

ExportCounts Exporter::finish() {
  {
    std::unique_lock lock{mutex_};
    finishing_ = true;
    changed_.notify_all();
    const Instant began = now();
    const auto deadline = [&] {
      const bool will_resume = resumes_at_ > began && resumes_at_ <= began + exit_patience;
      return (will_resume ? resumes_at_ : began) + batching_.flush_timeout;
    };
    while (!done_ && now() < deadline()) changed_.wait_until(lock, deadline());
  }
  thread_ = {};
  counts_.lost += std::exchange(queue_, {}).size();
  return counts_;
}

bool Exporter::has_full_batch() const {
  return queue_.size() >= batching_.batch_spans || queued_bytes_ >= batching_.batch_bytes;
}

void Exporter::run(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (!finishing_ || !queue_.empty()) {
    changed_.wait_for(lock, stop, batching_.delay, [this] { return finishing_ || has_full_batch(); });
    if (stop.stop_requested()) break;
    const std::vector<Span> batch = take_batch();
    if (batch.empty()) continue;
    const bool none_lost = counts_.lost == 0;
    lock.unlock();
    const Delivery delivery = deliver(batch, stop);
    if (delivery.lost > 0 && none_lost) {
      const std::string problem = stop.stop_requested() && !delivery.asked_wait
                                      ? "the collector did not answer in time"
                                      : delivery.problem;
      log::warning({.problem = "cannot export spans: " + excerpt(problem, 2000), .hint = delivery.hint});
    }
    lock.lock();
    counts_.lost += delivery.lost;
    counts_.sent += batch.size() - delivery.lost;
    // A collector that is away would only hold up the exit.
    if (finishing_ && delivery.worth_retrying) break;
  }
  done_ = true;
  changed_.notify_all();
}

std::vector<Span> Exporter::take_batch() {
  std::vector<Span> batch;
  std::size_t bytes = 0;
  while (!queue_.empty() && batch.size() < batching_.batch_spans) {
    const std::size_t more = bytes_of(queue_.front());
    if (!batch.empty() && bytes + more > batching_.batch_bytes) break;
    bytes += more;
    batch.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
  queued_bytes_ -= bytes;
  return batch;
}

Delivery Exporter::deliver(std::span<const Span> batch, const std::stop_token& stop) {
  constexpr std::array<Duration, 2> pauses{250ms, 1s};
  const Instant give_up = now() + batch_patience;
  for (std::size_t failures = 0;;) {
    Delivery delivery = transport_(batch, stop);
    if (!delivery.worth_retrying || (!delivery.asked_wait && failures == pauses.size())) return delivery;
    const Instant next =
        now() + (delivery.asked_wait ? std::max(*delivery.asked_wait, pauses[0]) : pauses[failures++]);
    std::unique_lock lock{mutex_};
    if (delivery.asked_wait) {
      delivery.problem += ", and it asks to wait " + describe_duration(*delivery.asked_wait);
      if (next > give_up) return delivery;
      resumes_at_ = next;
    }
    changed_.wait_until(lock, stop, next, [] { return false; });
    if (stop.stop_requested()) return delivery;
  }
}

}  // namespace inferometer::remote::otlp
