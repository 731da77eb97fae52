#include "base/log.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/caller.hpp"
#include "base/names.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace inferometer::log {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";

std::atomic<Level> threshold = Level::info;
std::mutex mutex;
std::string status_line;
std::vector<std::string> hidden;

void put(const std::string& text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

void write(Level level, std::string text) {
  if (!enabled(level)) return;
  const std::scoped_lock lock{mutex};
  redact(text, hidden);
  if (caller::is_listening()) {
    constexpr auto kinds = name_list("info", "info", "warning", "error");
    caller::tell(kinds[static_cast<std::size_t>(level)], text);
    return;
  }
  put(std::string{status_line.empty() ? "" : clear_line} + text + '\n' + status_line);
}

}  // namespace

void set_level(Level level) { threshold = level; }
bool enabled(Level level) { return level >= threshold; }

void hide(std::vector<std::string> secrets) {
  const std::scoped_lock lock{mutex};
  for (std::string& secret : secrets) {
    if (std::ranges::find(hidden, secret) == hidden.end()) hidden.push_back(std::move(secret));
  }
}

void debug(std::string_view message) { write(Level::debug, "debug: " + printable(message)); }
void info(std::string_view message) { write(Level::info, printable(message)); }
void warning(const Diagnostic& diagnostic) { write(Level::warning, render(diagnostic, "warning")); }
void error(const Diagnostic& diagnostic) { write(Level::error, render(diagnostic, "error")); }

void set_status_line(std::string_view line) {
  const std::scoped_lock lock{mutex};
  if (line.empty() && status_line.empty()) return;
  status_line = printable(line);
  put(std::string{clear_line} + status_line);
}

}  // namespace inferometer::log
