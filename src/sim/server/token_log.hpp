#pragma once

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/names.hpp"
#include "base/time.hpp"

namespace inferometer::sim {

enum class Ending : std::uint8_t { completed, refused, broken, abandoned, timed_out, interrupted };
constexpr auto names_of(Ending /*tag*/) {
  return name_list("completed", "refused", "broken", "abandoned", "timed_out", "interrupted");
}

struct LogEntry {
  struct Write {
    Instant at;
    std::int64_t tokens;
  };

  std::string id;
  std::optional<std::string> request_id;
  std::shared_ptr<const std::string> body;  // Its checksum is left to the log's thread.
  std::optional<int> status;
  bool aborted = false;
  std::string fault;  // Empty for none.
  Ending ending = Ending::completed;
  std::optional<std::int64_t> prompt_tokens;
  Instant arrival;
  std::optional<Instant> admitted, first_token_due;
  std::vector<Write> writes;
};

void append_log_line(std::string& out, const LogEntry& entry);

// Writes entries as JSON lines, on a thread of its own.
class TokenLog {
 public:
  explicit TokenLog(const std::filesystem::path& path);  // Throws Error.

  void add(LogEntry entry);
  // Writes what is left. Throws Error if any entry was lost.
  void finish();

 private:
  void run(const std::stop_token& stop);
  void write_pending();

  std::filesystem::path path_;
  OutputFile file_;
  std::optional<Error> failure_;
  std::mutex mutex_;
  std::vector<LogEntry> pending_;
  std::size_t pending_bytes_ = 0;
  std::uint64_t dropped_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace inferometer::sim
