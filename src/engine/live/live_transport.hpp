#pragma once

#include <cstdint>
#include <optional>

#include "engine/control/transport.hpp"
#include "engine/live/builders.hpp"
#include "engine/live/io_thread.hpp"
#include "engine/live/recorder.hpp"
#include "engine/live/session_runner.hpp"

namespace inferometer::engine {

// Sends over sockets, by the real clock. The calling thread is the recorder.
class LiveTransport final : public Transport {
 public:
  // `plan`, `io` and `workload` must outlive this. `tokenizer` is the model's own; without one, only the
  // server counts tokens.
  LiveTransport(const Plan& plan, IoThreads& io, const workload::Workload& workload,
                const std::optional<Tokenizer>& tokenizer);
  LiveTransport(const LiveTransport&) = delete;
  LiveTransport& operator=(const LiveTransport&) = delete;
  ~LiveTransport() override;

  Duration now() const override { return inferometer::now() - io_.anchor; }
  void sleep_until(Duration time) override { std::this_thread::sleep_until(io_.anchor + time); }
  bool get_ready(const Stage& stage, Duration not_before, const std::function<bool()>& must_stop) override;
  void begin(Duration start) override;
  bool wait_for_end(Duration patience) override { return tally_->wait_for(patience); }
  Activity activity() override;
  void obey(Order order) override;
  Ending end(StageResult& result) override;
  void collect(const std::function<void(Record&)>& on_record,
               const std::function<void(SessionRecord&)>& on_session) override;
  bool cancel_leftovers() override;

 private:
  void start_building(const Stage& stage);
  bool has_head_start();
  std::uint64_t started() const;

  const Plan& plan_;
  IoThreads& io_;
  const workload::Workload& workload_;
  const Recorder recorder_;
  Preparer preparer_;
  std::uint64_t collected_;

  // Of the current stage. It has builders and their queue, or sessions.
  StageId stage_;
  StagePlan stage_plan_;
  std::optional<RequestQueue> queue_;
  std::optional<Builders> builders_;
  std::optional<SessionRunner> sessions_;
  std::optional<StageTally> tally_;  // While the I/O threads have the stage.
  std::uint64_t started_before_ = 0;
  Duration cpu_before_{};
};

}  // namespace inferometer::engine
