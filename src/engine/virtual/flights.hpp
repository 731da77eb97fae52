#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "engine/control/slots.hpp"
#include "model/plan.hpp"
#include "model/record.hpp"
#include "prompts/outline.hpp"
#include "sim/model/fleet.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::engine {

// A run's servers and its clock, which outlive its stages.
struct VirtualServers {
  VirtualServers(const sim::Profile& profile, const FleetPlan& plan, sim::Detail detail = sim::Detail::gaps)
      : settings{with_endless_queue(profile.scheduler)},
        has_even_chunks{detail == sim::Detail::ends || settings.batching->draft_tokens == 0},
        fleet{settings, plan, detail} {}

  const sim::SchedulerSettings settings;
  const bool has_even_chunks;
  sim::Fleet fleet;
  Duration now{};

 private:
  static sim::SchedulerSettings with_endless_queue(sim::SchedulerSettings settings) {
    settings.queue_length = std::numeric_limits<std::int32_t>::max();
    return settings;
  }
};

// Takes requests to virtual servers, and makes their records. Times count from the run's anchor.
class Flights {
 public:
  struct Launch {
    Duration due;
    bool held = false;
    std::optional<Duration> timeout;  // Besides the load's.
  };

  // `on_end` hears of each record the moment that it is complete. `plan` and `servers` must outlive this.
  Flights(const Plan& plan, VirtualServers& servers, std::function<void(const Record&)> on_end);
  Flights(const Flights&) = delete;
  Flights& operator=(const Flights&) = delete;
  ~Flights();

  Duration now() const { return servers_.now; }
  void start(workload::Outline outline, const Launch& launch);

  Duration next_event() const;  // Duration::max() if there is none.
  void run_next_event();        // Once the clock has come to it.
  bool cancel_all();            // False if none was in flight.

  // Hands over those that have ended since the last call.
  void collect(const std::function<void(Record&)>& on_record);

 private:
  struct Flight final : sim::Fleet::Job {
    Record record;
    std::uint64_t serial = 0;  // 0 unless it is in flight.
    bool generates = true, is_at_server = false;
  };

  struct Timer {
    enum class Kind : std::uint8_t { too_long, hang_up, timeout, stall };

    Duration at;
    std::uint64_t serial;
    Kind kind;
    Flight* flight;

    bool operator>(const Timer& other) const {
      return at != other.at ? at > other.at : serial > other.serial;
    }
  };

  sim::Demand demand_of(const workload::Outline& outline) const;
  void set_timer(Flight& flight, Timer::Kind kind, Duration after);
  void ring(const Timer& timer);
  void on_answer(Flight& flight);
  void end(Flight& flight, Outcome outcome, std::optional<RequestError> error = {});

  const Plan& plan_;
  VirtualServers& servers_;
  std::function<void(const Record&)> on_end_;
  std::deque<Flight> flights_;
  std::vector<Flight*> spare_, ended_;
  Earliest<Timer> timers_;  // Also of flights that have ended.
  std::uint64_t started_ = 0;
};

}  // namespace inferometer::engine
