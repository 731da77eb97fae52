#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/prefetch.hpp"
#include "engine/live/prepared.hpp"
#include "model/session_record.hpp"

namespace inferometer::engine {

// Ended requests on their way to the recorder, which collects them on its own beat so that an I/O thread
// never has to wake it.
class Outbox {
 public:
  void put(std::unique_ptr<Finished> finished) {
    backlog_ += weight(*finished);
    const std::scoped_lock lock{mutex_};
    waiting_.push_back(std::move(finished));
  }

  void put(SessionRecord session) {
    const std::scoped_lock lock{mutex_};
    sessions_.push_back(std::move(session));
  }

  // A session comes after its requests.
  void drain(const auto& record, const auto& record_session) {
    std::vector<std::unique_ptr<Finished>> batch;
    std::vector<SessionRecord> sessions;
    {
      const std::scoped_lock lock{mutex_};
      batch.swap(waiting_);
      sessions.swap(sessions_);
    }
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (i + 2 < batch.size()) {
        prefetch(*batch[i + 1]->request);
        prefetch(*batch[i + 2]);
      }
      backlog_ -= weight(*batch[i]);
      record(*std::exchange(batch[i], nullptr));
    }
    for (SessionRecord& session : sessions) record_session(session);
  }

  // An I/O thread cannot wait, so builders do. The requests then go late, which the records show.
  bool is_full() const { return backlog_ > max_backlog_bytes; }

 private:
  static constexpr std::size_t max_backlog_bytes = std::size_t{64} << 20U;

  static std::size_t weight(const Finished& finished) {
    const wire::Reply& reply = finished.reply;
    return sizeof(Finished) + sizeof(Prepared) + reply.text.size() + reply.chunks.size() * sizeof(Chunk) +
           (reply.bodies ? 2 * reply.bodies->response.size() : 0);
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Finished>> waiting_;
  std::vector<SessionRecord> sessions_;
  std::atomic<std::size_t> backlog_ = 0;
};

}  // namespace inferometer::engine
