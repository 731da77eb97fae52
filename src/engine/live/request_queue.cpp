#include "engine/live/request_queue.hpp"

#include <algorithm>
#include <utility>

#include "base/prefetch.hpp"

namespace inferometer::engine {

std::optional<std::uint64_t> RequestQueue::reserve() {
  std::unique_lock lock{mutex_};
  has_room_.wait(lock, [&] { return closed_ || !is_full(); });
  if (closed_) return std::nullopt;
  slots_.emplace_back();
  return first_place_ + slots_.size() - 1;
}

void RequestQueue::put(std::uint64_t place, std::unique_ptr<Prepared> request) {
  std::unique_lock lock{mutex_};
  if (place >= first_place_ + slots_.size()) return;  // Closed meanwhile.
  bytes_ += request->bytes.size();
  slots_[place - first_place_] = std::move(request);
  while (ready_ < slots_.size() && slots_[ready_]) ++ready_;
  announce(lock);
}

void RequestQueue::close_at(std::uint64_t place) {
  std::unique_lock lock{mutex_};
  closed_ = true;
  slots_.resize(std::min<std::uint64_t>(slots_.size(), std::max(place, first_place_) - first_place_));
  ready_ = std::min(ready_, slots_.size());
  has_room_.notify_all();
  announce(lock);
}

RequestQueue::Taken RequestQueue::take(const std::function<void()>& when_ready) {
  std::unique_lock lock{mutex_};
  if (ready_ == 0) {
    const bool ended = closed_ && slots_.empty();
    if (!ended) waiting_.push_back(when_ready);
    return {.ended = ended};
  }
  Taken taken{.request = std::move(slots_.front())};
  slots_.pop_front();
  ++first_place_;
  --ready_;
  bytes_ -= taken.request->bytes.size();
  // They were built thousands of requests ago, and have left the CPU's cache.
  if (ready_ > 1) {
    const std::string& bytes = slots_[0]->bytes;
    for (std::size_t at = 0; at < std::min<std::size_t>(bytes.size(), 512); at += 64) prefetch(bytes[at]);
    prefetch(*slots_[1]);
  }
  // Waking a builder for every request would cost the I/O thread a system call each time.
  const bool low = slots_.size() <= limits_.count * 7 / 8 && bytes_ <= limits_.bytes * 7 / 8;
  lock.unlock();
  if (low) has_room_.notify_all();
  return taken;
}

std::optional<std::uint64_t> RequestQueue::final_count() {
  const std::scoped_lock lock{mutex_};
  return closed_ && slots_.empty() ? std::optional{first_place_} : std::nullopt;
}

bool RequestQueue::wait_for_head_start(std::size_t count, Duration timeout) {
  std::unique_lock lock{mutex_};
  return has_grown_.wait_for(
      lock, timeout, [&] { return ready_ >= count || (ready_ == slots_.size() && (closed_ || is_full())); });
}

void RequestQueue::announce(std::unique_lock<std::mutex>& lock) {
  const auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  has_grown_.notify_all();
  for (const auto& wake : waiting) wake();
}

}  // namespace inferometer::engine
