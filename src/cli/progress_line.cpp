#include "cli/progress_line.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "core/log.hpp"
#include "core/text.hpp"

namespace inferometer::cli {
namespace {

constexpr Duration worrying_silence = 3s;

std::optional<std::size_t> terminal_columns() {
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : 80;
}

double share_done(const engine::Progress& progress, const StageGoal& goal) {
  if (goal.requests)
    return static_cast<double>(progress.ended()) / std::max(1.0, static_cast<double>(*goal.requests));
  return goal.length ? std::min(1.0, to_seconds(progress.elapsed) / to_seconds(*goal.length)) : 0;
}

std::string whole_seconds(Duration duration) {
  return describe_duration(std::chrono::floor<std::chrono::seconds>(duration));
}

}  // namespace

std::string progress_line(const engine::Progress& progress, const StageGoal& goal,
                          std::optional<std::size_t> columns) {
  std::string line =
      fmt::format("{}: {}{} done, {} in flight", whole_seconds(progress.elapsed),
                  with_commas(progress.ended()), goal.requests ? " of " + with_commas(*goal.requests) : "",
                  with_commas(progress.started - progress.ended()));
  if (progress.stage.phase == Phase::warmup) {
    line = "warm-up, " + line;
  } else if (goal.stages > 1) {
    line = fmt::format("stage {}, {}", progress.stage.stage, line);
  }
  if (progress.failed > 0) line += fmt::format(", {} failed", with_commas(progress.failed));
  if (progress.silence >= worrying_silence)
    line += ", nothing received for " + whole_seconds(progress.silence);
  if (!columns) return line;

  // A line that wrapped could not be erased.
  const std::size_t room = *columns - 1;
  constexpr std::size_t width = 20;
  if (line.size() + width + 3 > room) return line.substr(0, room);
  const auto filled = static_cast<std::size_t>(share_done(progress, goal) * width);
  return fmt::format("[{:<{}}] {}", std::string(filled, '#'), width, line);
}

void ProgressDisplay::update(const engine::Progress& progress, const StageGoal& goal) {
  if (progress.elapsed < shown_at_) shown_at_ = {};  // The warm-up has ended.
  if (!log::enabled(log::Level::info) || progress.elapsed - shown_at_ < 200ms) return;
  if (const auto columns = terminal_columns()) {
    log::set_status_line(progress_line(progress, goal, columns));
  } else if (progress.elapsed - shown_at_ >= (progress.elapsed < 60s ? 5s : 30s)) {
    log::info(progress_line(progress, goal, std::nullopt));
  } else {
    return;
  }
  shown_at_ = progress.elapsed;
}

void ProgressDisplay::end_stage() {
  shown_at_ = {};
  log::set_status_line({});
}

}  // namespace inferometer::cli
