#include "console/progress_line.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/caller.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "metrics/request_figures.hpp"
#include "report/layout.hpp"

namespace inferometer::console {
namespace {

constexpr Duration worrying_silence = 3s;

std::optional<std::size_t> terminal_columns() {
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : 80;
}

double share_done(const engine::Progress& progress, const run::StageGoal& goal) {
  if (goal.requests)
    return static_cast<double>(progress.ended()) / std::max(1.0, static_cast<double>(*goal.requests));
  return goal.length ? std::min(1.0, to_seconds(progress.elapsed) / to_seconds(*goal.length)) : 0;
}

std::string whole_seconds(Duration duration) {
  return describe_duration(std::chrono::floor<std::chrono::seconds>(duration));
}

}  // namespace

void PaceMeter::add(const Record& record) {
  constexpr std::size_t most_kept = 1000;
  if (record.outcome != Outcome::success || record.chunks.empty()) return;
  ttfts_.push_back(record.chunks.front().at - metrics::asked_at(record));
  if (ttfts_.size() > most_kept) ttfts_.pop_front();
}

Pace PaceMeter::measure(const engine::Progress& progress) {
  constexpr Duration recent = 5s;
  while (readings_.size() > 1 && progress.elapsed - readings_[1].elapsed >= recent) readings_.pop_front();
  const Reading oldest = readings_.front();
  readings_.push_back({progress.elapsed, progress.succeeded});
  if (progress.succeeded == 0 || progress.elapsed <= oldest.elapsed) return {};

  const std::uint64_t successes = progress.succeeded - oldest.succeeded;
  Pace pace{.rate = static_cast<double>(successes) / to_seconds(progress.elapsed - oldest.elapsed)};
  const auto count = static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(successes, ttfts_.size()));
  if (count == 0) return pace;
  std::vector<Duration> ttfts{ttfts_.end() - count, ttfts_.end()};
  std::ranges::nth_element(ttfts, ttfts.begin() + count / 2);
  pace.ttft = ttfts[ttfts.size() / 2];
  return pace;
}

std::string progress_line(const engine::Progress& progress, const run::StageGoal& goal, const Pace& pace,
                          std::optional<std::size_t> columns) {
  std::string line = fmt::format(
      "{}: {}{} done, {} in flight", whole_seconds(progress.elapsed), with_commas(progress.ended()),
      goal.requests ? " of " + with_commas(*goal.requests) : "", with_commas(progress.in_flight()));
  if (progress.stage.phase == Phase::warmup) {
    line = "warm-up, " + line;
  } else if (progress.stage.phase == Phase::probe) {
    line = "probe, " + line;
  } else if (progress.stage.phase == Phase::accuracy) {
    line = "accuracy, " + line;
  } else if (goal.stages > 1) {
    line = fmt::format("stage {}, {}", progress.stage.stage, line);
  }
  if (progress.failed > 0) line += fmt::format(", {} failed", with_commas(progress.failed));
  if (progress.silence >= worrying_silence) {
    line += ", nothing received for " + whole_seconds(progress.silence);
  } else {
    if (pace.rate) line += fmt::format(", {} req/s", report::rounded(pace.rate));
    if (pace.ttft) line += ", TTFT " + describe_duration(*pace.ttft);
  }
  if (!columns) return line;

  // A line that wrapped could not be erased.
  const std::size_t room = *columns - 1;
  const std::size_t width = *columns >= 110 ? 20 : 8;
  if (line.size() + width + 3 > room) return line.substr(0, room);
  const auto filled = static_cast<std::size_t>(share_done(progress, goal) * static_cast<double>(width));
  return fmt::format("[{:<{}}] {}", std::string(filled, '#'), width, line);
}

void ProgressDisplay::update(const engine::Progress& progress, const run::StageGoal& goal) {
  if (std::exchange(stage_, progress.stage) != progress.stage) end_stage();
  if (!log::enabled(log::Level::info) || progress.elapsed - shown_at_ < 200ms) return;
  if (caller::is_listening()) {
    caller::tell_unless_busy(
        "progress", fmt::format("{:.3f} {}", share_done(progress, goal),
                                progress_line(progress, goal, meter_.measure(progress), std::nullopt)));
  } else if (const auto columns = terminal_columns()) {
    log::set_status_line(progress_line(progress, goal, meter_.measure(progress), columns));
  } else if (progress.elapsed - shown_at_ >= (progress.elapsed < 60s ? 5s : 30s)) {
    log::info(progress_line(progress, goal, meter_.measure(progress), std::nullopt));
  } else {
    return;
  }
  shown_at_ = progress.elapsed;
}

void ProgressDisplay::end_stage() {
  shown_at_ = {};
  meter_ = {};
  log::set_status_line({});
}

}  // namespace inferometer::console
