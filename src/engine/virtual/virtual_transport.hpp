#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "engine/control/transport.hpp"
#include "engine/virtual/feed.hpp"
#include "engine/virtual/flights.hpp"
#include "workload/workload.hpp"

namespace inferometer::engine {

// Carries outlines of requests to the batching model, on one thread, and with a clock that jumps.
class VirtualTransport final : public Transport {
 public:
  // Chooses from a stage's tickets, or moves them in time.
  using Retimer = std::function<std::unique_ptr<workload::Sequencer>(std::unique_ptr<workload::Sequencer>)>;

  // The first three must outlive this. The plan has a context length.
  VirtualTransport(const Plan& plan, VirtualServers& servers, const workload::Workload& workload,
                   Retimer retimer = {});

  Duration now() const override { return servers_.now; }
  void sleep_until(Duration time) override;

  bool get_ready(const Stage& stage, Duration not_before, const std::function<bool()>& must_stop) override;
  void begin(Duration start) override;
  bool wait_for_end(Duration patience) override;
  Activity activity() override;
  void obey(Order order) override;
  Ending end(StageResult& result) override;

  void collect(const std::function<void(Record&)>& on_record,
               const std::function<void(SessionRecord&)>& on_session) override;
  bool cancel_leftovers() override;

 private:
  bool run_next_event(Duration limit);
  bool is_watched_closely() const;
  void on_end(const Record& record);
  std::uint64_t started() const;

  const Plan& plan_;
  VirtualServers& servers_;
  const workload::Workload& workload_;
  Retimer retimer_;
  Flights flights_;
  Stage stage_;
  std::unique_ptr<Feed> feed_;
  bool is_running_ = false;
  std::uint64_t ended_ = 0, peak_in_flight_ = 0;  // In the stage.
};

}  // namespace inferometer::engine
