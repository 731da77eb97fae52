#include "metrics/first_user_token.hpp"

#include <algorithm>

namespace inferometer::metrics {

void FirstUserToken::add(const Record& record) {
  if (!record.turn->is_for_user) return;
  if (!record.chunks.empty()) {
    at_ = std::min(at_.value_or(Duration::max()), record.chunks.front().at);
    return;
  }
  const bool came_whole = record.outcome == Outcome::success && record.blank_chunks.empty();
  lack_ = std::max(lack_, came_whole ? NoUserToken::non_streaming : NoUserToken::no_output_tokens);
}

std::optional<double> FirstUserToken::seconds(const SessionRecord& session) const {
  return at_ ? std::optional{to_seconds(*at_ - session.start)} : std::nullopt;
}

}  // namespace inferometer::metrics
