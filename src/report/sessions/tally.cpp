#include "report/sessions/tally.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace inferometer::report {

bool is_reported(const RunInfo& info, const SessionRecord& session) {
  const auto& window = info.report.window;
  return session.stage.phase == Phase::measure && (!window || window->holds(session.end));
}

void SessionTally::add(const Record& record) {
  if (!record.turn || record.id.phase != Phase::measure) return;
  open_.add(record);
  if (!info_.report.window || info_.report.window->holds(record.end)) group_of(record.id.stage).add(record);
}

void SessionTally::add(const SessionRecord& session) {
  if (session.stage.phase != Phase::measure) return;
  const metrics::SessionTokens tokens = open_.close(session);
  if (is_reported(info_, session)) group_of(session.stage.stage).add(session, tokens);
}

void SessionTally::close(std::uint32_t stage, std::span<const double> percentiles) {
  stages_closed_ = stage + 1;
  const auto group = stages_.extract(stage);
  if (!group) return;
  closed_.push_back({stage, group.mapped().figures(percentiles), open_.count(stage)});
  whole_.merge(group.mapped());
}

const SessionSection* SessionTally::stage(std::uint32_t number) const {
  const auto found = std::ranges::find(closed_, number, &SessionSection::stage);
  return found == closed_.end() ? nullptr : &*found;
}

std::optional<SessionSections> SessionTally::sections(std::span<const double> percentiles) {
  if (closed_.empty()) return std::nullopt;
  SessionSections sections{.summary = {.figures = whole_.figures(percentiles)},
                           .stages = std::exchange(closed_, {})};
  for (const SessionSection& stage : sections.stages) sections.summary.unrecorded += stage.unrecorded;
  return sections;
}

metrics::SessionGroup& SessionTally::group_of(std::uint32_t stage) {
  if (stage >= info_.load.stages.size()) throw Error{fmt::format("the run has no stage {}", stage)};
  if (stage < stages_closed_) return whole_;
  return stages_.try_emplace(stage, info_.report.max_error_messages).first->second;
}

}  // namespace inferometer::report
