#include "compat/endpoints/results/tracked.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "records/log.hpp"

namespace inferometer::compat::endpoints {
namespace {

// Each place has a last conversation, and no other ends after the first of those.
std::optional<Duration> first_idle_place(const RunInfo& info, const std::filesystem::path& log) {
  if (info.load.stages.empty() || !info.load.stages.front().sessions) return std::nullopt;
  const std::int64_t places = info.load.stages.front().sessions->concurrent;
  std::priority_queue<Duration, std::vector<Duration>, std::greater<>> last_ends;
  records::read_log(
      log, [](const Record& /*request*/) {},
      [&](const SessionRecord& session) {
        if (session.stage.phase != Phase::measure || !session.started) return;
        last_ends.push(session.end);
        if (places > 0 && std::cmp_greater(last_ends.size(), places)) last_ends.pop();
      });
  return last_ends.empty() ? std::nullopt : std::optional{last_ends.top()};
}

}  // namespace

Tracked::Tracked(const RunInfo& info, Status run_status, const std::filesystem::path& log)
    : settings{info}, status{run_status}, figures{settings.all_chunks} {
  const StageResult* result = info.results.empty() ? nullptr : &info.results.back();
  // After a kill, the conversations that were open have no record.
  if (result) last_issue = first_idle_place(info, log);
  const auto add_request = [&](const Record& record) {
    all.add(record.outcome);
    run_start = std::min(run_start, record.due);
    run_end = std::max(run_end, record.end);
    if (holds(record)) figures.add(record);
    if (record.id.phase == Phase::accuracy) responses[record.id.stage].add(record);
  };
  const auto add_session = [&](const SessionRecord& session) {
    if (session.stage.phase == Phase::measure && session.error &&
        session.end <= last_issue.value_or(session.end))
      lost_turns += static_cast<std::uint64_t>(std::ranges::count(session.turns, TurnState::skipped));
  };
  records::read_log(log, add_request, add_session);

  is_complete = status == Status::completed ||
                (status == Status::timed_out && result != nullptr && !result->stop_reason);
  start = result ? info.results.front().start : figures.first_issue().value_or(run_end);
  stop = last_issue.value_or(result ? result->end : run_end);
  run_end = std::max(run_end, stop);
  rates = figures.rates(start, settings.loadgen_window);
}

}  // namespace inferometer::compat::endpoints
