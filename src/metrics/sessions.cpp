#include "metrics/sessions.hpp"

#include <algorithm>

#include "metrics/request_figures.hpp"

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

void OpenSessions::add(const Record& record) {
  SessionTokens& tokens = open_[{record.id.stage, record.turn->session}];
  tokens.first_for_user.add(record);
  tokens.retries += record.retries;
  if (record.outcome != Outcome::success) return;
  if (record.retries > 0) ++tokens.recovered;
  const auto add_to = [](std::optional<double>& sum, std::optional<std::int64_t> count) {
    sum = sum && count ? std::optional{*sum + static_cast<double>(*count)} : std::nullopt;
  };
  const RequestFigures request = figures_of(record);
  add_to(tokens.input, request.prompt_tokens);
  add_to(tokens.output, request.output_tokens);
  tokens.cache.add(record);
}

SessionTokens OpenSessions::close(const SessionRecord& session) {
  const auto found = open_.extract({session.stage.stage, session.number});
  return found ? found.mapped() : SessionTokens{};
}

std::uint64_t OpenSessions::count(std::uint32_t stage) const {
  return static_cast<std::uint64_t>(
      std::distance(open_.lower_bound({stage, 0}), open_.upper_bound({stage, UINT64_MAX})));
}

std::uint64_t count_turns(const SessionRecord& session, TurnState state) {
  return static_cast<std::uint64_t>(std::ranges::count(session.turns, state));
}

std::uint64_t cancelled_events(const SessionRecord& session) {
  return count_turns(session, TurnState::cancelled) + count_turns(session, TurnState::skipped);
}

void SessionGroup::add(const SessionRecord& session, const SessionTokens& tokens) {
  using enum SessionCount;
  constexpr std::array by_outcome{succeeded, failed, cancelled};
  ++counts_[by_outcome[static_cast<std::size_t>(session.outcome)]];
  counts_[events] += session.turns.size();
  counts_[events_completed] += count_turns(session, TurnState::completed);
  counts_[events_failed] += count_turns(session, TurnState::failed);
  counts_[events_cancelled] += cancelled_events(session);
  counts_[events_skipped] += count_turns(session, TurnState::skipped);
  if (session.started && session.outcome == Outcome::cancelled)
    counts_[events_dropped] += count_turns(session, TurnState::skipped);
  if (tokens.retries > 0) ++counts_[with_retries];
  counts_[retries] += tokens.retries;
  counts_[recovered_requests] += tokens.recovered;
  if (session.error) errors_.add(*session.error, session.id, ErrorTally::Under::type);
  if (!session.recorded_substitutions.empty()) {
    ++counts_[with_substitution];
    counts_[substitutions] += session.recorded_substitutions.size();
    if (substitutions_.size() < max_messages_)
      substitutions_.push_back({session.id, session.recorded_substitutions});
  }
  if (session.started) {
    add_started(session, tokens);
  } else {
    ++counts_[not_started];
  }
}

void SessionGroup::add_started(const SessionRecord& session, const SessionTokens& tokens) {
  using enum SessionQuantity;
  const auto add_sample = [&](SessionQuantity quantity, std::optional<double> value) {
    if (value) samples_[quantity].add(*value);
  };
  if (session.outcome != Outcome::cancelled) ++counts_[SessionCount::finished];
  auto& [first, last] = spans_.try_emplace(session.stage.stage, session.start, session.end).first->second;
  first = std::min(first, session.start);
  last = std::max(last, session.end);
  const double seconds = to_seconds(session.end - session.start);
  add_sample(duration, seconds);
  if (session.outcome == Outcome::success) add_sample(succeeded_duration, seconds);
  add_sample(events, session.turns.size());
  add_sample(events_cancelled, cancelled_events(session));
  add_sample(input_tokens, tokens.input);
  add_sample(output_tokens, tokens.output);
  if (session.turns_for_user) {
    add_sample(events_for_user, session.turns_for_user->size());
    add_sample(events_structured, session.structured_turns);
    add_sample(first_user_token, tokens.first_for_user.seconds(session));
    if (const auto lack = tokens.first_for_user.lack()) ++without_user_token_[*lack];
  }
  if (tokens.cache.requests == 0) return;
  cache_.merge(tokens.cache);
  add_sample(cached_tokens, tokens.cache.cached);
  add_sample(cacheable_tokens, tokens.cache.cacheable);
  add_sample(hit_percent, tokens.cache.hit_percent());
}

void SessionGroup::merge(const SessionGroup& other) {
  for (std::size_t i = 0; i < counts_.values.size(); ++i) counts_.values[i] += other.counts_.values[i];
  for (std::size_t i = 0; i < samples_.values.size(); ++i) samples_.values[i].merge(other.samples_.values[i]);
  for (std::size_t i = 0; i < without_user_token_.values.size(); ++i)
    without_user_token_.values[i] += other.without_user_token_.values[i];
  cache_.merge(other.cache_);
  spans_.insert(other.spans_.begin(), other.spans_.end());
  for (const Substitution& substitution : other.substitutions_) {
    if (substitutions_.size() < max_messages_) substitutions_.push_back(substitution);
  }
  errors_.merge(other.errors_);
  turns_.merge(other.turns_);
}

SessionFigures SessionGroup::figures(std::span<const double> percentiles) const {
  SessionFigures figures;
  figures.counts = counts_;
  for (std::size_t i = 0; i < samples_.values.size(); ++i)
    figures.stats.values[i] = samples_.values[i].stats(percentiles);
  figures.without_user_token = without_user_token_;
  figures.cache = cache_;
  for (const auto& [stage, span] : spans_) figures.seconds += to_seconds(span.second - span.first);
  figures.substitutions = substitutions_;
  figures.errors = errors_.groups();
  figures.turns = turns_.figures(percentiles);
  return figures;
}

}  // namespace inferometer::metrics
