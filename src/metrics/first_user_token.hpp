#pragma once

#include <cstdint>
#include <optional>

#include "model/session_record.hpp"

namespace inferometer::metrics {

// Why a session has no time to its first user token. The names are inference-perf's.
enum class NoUserToken : std::uint8_t { no_user_facing, no_output_tokens, non_streaming, end };
constexpr auto names_of(NoUserToken /*tag*/) {
  return name_list("no_user_facing", "no_output_tokens", "non_streaming");
}

// When a session first showed its user something (TFUT).
class FirstUserToken {
 public:
  // `record` must have a turn.
  void add(const Record& record);

  std::optional<double> seconds(const SessionRecord& session) const;  // From its start.
  std::optional<NoUserToken> lack() const { return at_ ? std::nullopt : std::optional{lack_}; }

 private:
  std::optional<Duration> at_;
  NoUserToken lack_ = NoUserToken::no_user_facing;
};

}  // namespace inferometer::metrics
