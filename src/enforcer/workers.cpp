#include "enforcer/workers.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

namespace inferometer::enforcer {
namespace {

struct Batch {
  void work() {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    }
  }

  std::size_t count;
  const std::function<void(std::size_t)>& task;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
};

class Workers {
 public:
  // Never freed, as its threads never end. A forked process has none of them, so it makes its own.
  static Workers& of_this_process() {
    static std::atomic<Workers*> current;
    Workers* known = current;
    if (known && known->process_ == getpid()) return *known;
    auto fresh = std::make_unique<Workers>();
    return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

  void run(Batch& batch, std::size_t helpers) {
    std::unique_lock lock{mutex_};
    const bool are_free = batch_ == nullptr;  // Otherwise the caller works alone rather than wait.
    if (are_free) {
      for (; started_ < helpers; ++started_) std::thread{[this] { serve(); }}.detach();
      batch_ = &batch;
      wanted_ = helpers;
    }
    lock.unlock();
    for (std::size_t i = 0; are_free && i < helpers; ++i) wake_.notify_one();
    batch.work();
    if (!are_free) return;
    lock.lock();
    wanted_ = 0;
    done_.wait(lock, [&] { return busy_ == 0; });
    batch_ = nullptr;
  }

 private:
  [[noreturn]] void serve() {
    for (std::unique_lock lock{mutex_};;) {
      wake_.wait(lock, [&] { return wanted_ > 0; });
      --wanted_;
      ++busy_;
      lock.unlock();
      batch_->work();
      lock.lock();
      if (--busy_ == 0) done_.notify_one();
    }
  }

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable wake_, done_;
  Batch* batch_ = nullptr;
  std::size_t started_ = 0, wanted_ = 0, busy_ = 0;
};

}  // namespace

void share_out(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& task) {
  Batch batch{count, task};
  threads = std::min(threads, count);
  if (threads > 1)
    Workers::of_this_process().run(batch, threads - 1);
  else
    batch.work();
  if (batch.failure) std::rethrow_exception(batch.failure);
}

}  // namespace inferometer::enforcer
