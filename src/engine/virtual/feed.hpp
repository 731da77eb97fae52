#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "engine/control/transport.hpp"
#include "engine/virtual/flights.hpp"
#include "workload/workload.hpp"

namespace inferometer::engine {

// Starts one stage's requests, when its Pacer or SessionSchedule says. Times count from the run's anchor.
class Feed {
 public:
  struct Inputs {
    const Plan& plan;
    const workload::Workload& workload;
    Flights& flights;
    StageId stage;
    Duration start;
  };

  virtual ~Feed() = default;

  virtual Duration next_wake() const = 0;  // Duration::max() if only a reply can bring more.
  virtual void start_due() = 0;
  virtual void on_end(const Record& record) = 0;
  virtual void stop() = 0;  // Starts nothing more.
  virtual bool is_done() const = 0;

  virtual void describe(Activity& activity) const = 0;
  virtual Transport::Ending end(StageResult& result) = 0;
  virtual std::vector<SessionRecord> take_sessions() { return {}; }
};

std::unique_ptr<Feed> feed_requests(const Feed::Inputs& inputs, std::unique_ptr<workload::Sequencer> tickets);
std::unique_ptr<Feed> feed_sessions(const Feed::Inputs& inputs,
                                    std::unique_ptr<workload::SessionSequencer> sessions);

}  // namespace inferometer::engine
