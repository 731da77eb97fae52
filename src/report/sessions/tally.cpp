#include "report/sessions/tally.hpp"

#include <fmt/core.h>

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

std::optional<SessionSection> SessionTally::stage(std::uint32_t number,
                                                  std::span<const double> percentiles) const {
  const auto found = stages_.find(number);
  if (found == stages_.end()) return std::nullopt;
  return SessionSection{number, found->second.figures(percentiles), open_.count(number)};
}

std::optional<SessionSections> SessionTally::sections(std::span<const double> percentiles) const {
  if (stages_.empty()) return std::nullopt;
  SessionSections sections;
  metrics::SessionGroup all{info_.report.max_error_messages};
  for (const auto& [number, group] : stages_) {
    sections.stages.push_back(*stage(number, percentiles));
    sections.summary.unrecorded += sections.stages.back().unrecorded;
    all.merge(group);
  }
  sections.summary.figures = all.figures(percentiles);
  return sections;
}

metrics::SessionGroup& SessionTally::group_of(std::uint32_t stage) {
  if (stage >= info_.load.stages.size()) throw Error{fmt::format("the run has no stage {}", stage)};
  return stages_.try_emplace(stage, info_.report.max_error_messages).first->second;
}

}  // namespace inferometer::report
