#include "sim/server/worker.hpp"

#include "net/platform.hpp"

namespace inferometer::sim {

void Worker::post(std::function<void()> task) {
  {
    const std::scoped_lock lock{mutex_};
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
}

void Worker::run(const std::stop_token& stop) {
  net::prefer_giving_way();
  while (true) {
    std::unique_lock lock{mutex_};
    posted_.wait(lock, stop, [this] { return !tasks_.empty(); });
    if (stop.stop_requested()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace inferometer::sim
