#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <span>

#include "model/record.hpp"
#include "model/run_info.hpp"
#include "model/session_record.hpp"

namespace inferometer::engine {

// What a transport has done in the running stage.
struct Activity {
  std::uint64_t started = 0;
  Duration last_received{};                  // From the run's anchor.
  std::optional<std::uint64_t> final_count;  // How many requests it starts in all, once that is known.
  bool awaits_only_replies = false;          // Every session has begun, and any further turn needs a reply.
};

enum class Order : std::uint8_t {
  go_on,
  stop_sending,  // The stage ends with its last reply.
  let_go,        // It ends at once. Requests in flight go on, but hold no slot of the next stage.
  cancel         // It ends at once, and so do they.
};

// Carries a workload's requests to a server, one stage at a time, and owns the clock. Its times count from
// the run's anchor.
class Transport {
 public:
  struct Stage {
    StageId own;                          // As the workload knows it.
    StageId reported;                     // As the run does.
    std::span<const std::uint64_t> used;  // By each earlier stage: requests, or sessions.
    bool keeps_bodies = false;
  };

  struct Ending {
    std::uint64_t used = 0;
    std::exception_ptr failure;  // Why a request or a session could not be built.
  };

  virtual ~Transport() = default;

  virtual Duration now() const = 0;
  virtual void sleep_until(Duration time) = 0;

  // Builds ahead, and opens connections no sooner than `not_before`. False if `must_stop` ended the wait.
  virtual bool get_ready(const Stage& stage, Duration not_before, const std::function<bool()>& must_stop) = 0;
  virtual void begin(Duration start) = 0;
  virtual bool wait_for_end(Duration patience) = 0;
  virtual Activity activity() = 0;
  virtual void obey(Order order) = 0;
  // Fills in what the stage used of the client.
  virtual Ending end(StageResult& result) = 0;

  // Hands over what has ended since the last call. A session comes after its requests.
  virtual void collect(const std::function<void(Record&)>& on_record,
                       const std::function<void(SessionRecord&)>& on_session) = 0;
  // Cuts off what was let go. True once all that was ever started has been collected.
  virtual bool cancel_leftovers() = 0;
};

}  // namespace inferometer::engine
