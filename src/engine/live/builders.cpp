#include "engine/live/builders.hpp"

#include <utility>

#include "net/platform.hpp"
#include "remote/hub_download.hpp"

namespace inferometer::engine {

Builders::Builders(const workload::Workload& workload, std::unique_ptr<workload::Sequencer> sequencer,
                   const Preparer& preparer, RequestQueue& queue, const Outbox& outbox, int threads)
    : workload_{workload},
      preparer_{preparer},
      queue_{queue},
      outbox_{outbox},
      sequencer_{std::move(sequencer)} {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { run(); });
}

void Builders::stop() {
  stopping_.request_stop();
  queue_.close_at(0);
  threads_.clear();
}

void Builders::run() {
  net::prefer_giving_way();
  const remote::StopWaitingOn downloads{stopping_.get_token()};
  while (build_next()) {
    while (outbox_.is_full() && !stopping_.stop_requested()) std::this_thread::sleep_for(1ms);
  }
  const std::scoped_lock lock{result_mutex_};
  cpu_ += net::thread_cpu_time();
}

bool Builders::build_next() {
  std::unique_lock sequence{sequence_mutex_};
  const auto place = queue_.reserve();
  if (!place) return false;
  try {
    if (const auto ticket = sequencer_->next()) {
      sequence.unlock();
      queue_.put(*place, preparer_.prepare(workload_.build(*ticket)));
      return true;
    }
  } catch (const std::exception&) {
    const std::scoped_lock lock{result_mutex_};
    if (!failure_ && !stopping_.stop_requested()) failure_ = std::current_exception();
  }
  queue_.close_at(*place);
  return false;
}

}  // namespace inferometer::engine
