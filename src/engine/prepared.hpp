#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/record.hpp"
#include "wire/reply_decoder.hpp"

// What passes between threads: builders -> I/O threads -> the recorder.
namespace inferometer::engine {

// A request that is ready to be written.
struct Prepared {
  Record record;                // With what is known before sending.
  std::optional<Duration> due;  // From the stage's start; absent in a closed loop.
  std::size_t server = 0;       // Which of the URLs.
  std::optional<Duration> cancel_after;
  std::string bytes;  // Head and body.
  std::shared_ptr<const ReplyConstraint> constraint;
};

// A request that has ended. The recorder joins the two, which is too slow for an I/O thread.
struct Landed {
  Record record;
  wire::Reply reply;
  std::shared_ptr<const ReplyConstraint> constraint;
};

}  // namespace inferometer::engine
