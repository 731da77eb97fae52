#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "engine/control/router.hpp"
#include "model/record.hpp"
#include "wire/reply_decoder.hpp"

// What passes between threads: builders -> I/O threads -> the recorder.
namespace inferometer::engine {

struct Finished;

// Takes a session's requests on their way to the recorder.
class TurnOwner {
 public:
  virtual ~TurnOwner() = default;
  // Called on an I/O thread, once for each turn that it was given.
  virtual void on_turn_over(std::unique_ptr<Finished> finished) = 0;
};

// What an I/O thread knows of a session.
struct TurnSession {
  explicit TurnSession(TurnOwner& its_owner) : owner{its_owner} {}

  TurnOwner& owner;
  std::atomic<bool> is_over = false;  // Turns that are not yet due are withdrawn.
};

// A request that is ready to be written.
struct Prepared {
  Record record;                // With what is known before sending.
  std::optional<Duration> due;  // From the stage's start; absent in a closed loop.
  Route route;
  ApiType api = ApiType::completion;
  std::optional<Duration> cancel_after;
  std::string bytes;  // Head and body.
  std::shared_ptr<const ReplyConstraint> constraint;
  std::shared_ptr<TurnSession> session;  // Null for a plain request.
  std::optional<Duration> timeout;       // Besides the load's.
};

// A request that has ended. The recorder joins the two, which is too slow for an I/O thread.
struct Finished {
  std::unique_ptr<Prepared> request;
  wire::Reply reply;
  std::string session_token;
  bool was_withdrawn = false;  // A turn that was never started, and so gets no record.
};

}  // namespace inferometer::engine
