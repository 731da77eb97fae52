#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sim/job.hpp"

namespace inferometer::sim {

// Spells one reply in its API's format. It shares no code with the client's decoders, so that one mistake
// cannot hide on both sides.
class ReplyWriter {
 public:
  virtual ~ReplyWriter() = default;

  // The events of token `index`, with those that open or close the stream if it is the first or the last.
  virtual void append_token(std::string& out, std::int64_t index, std::string_view text) const = 0;
  virtual void append_whole(std::string& out, std::string_view text) const = 0;
};

struct ReplyLabel {
  std::string_view id, model;
  std::int64_t created;  // Seconds since 1970.
};

std::string reply_id(Api api, std::uint64_t number);

std::unique_ptr<ReplyWriter> make_reply_writer(Api api, const ReplyLabel& label, const Job& job);

}  // namespace inferometer::sim
