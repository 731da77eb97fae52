#include "sim/server/token_log.hpp"

#include <boost/crc.hpp>

#include "base/log.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"
#include "net/platform.hpp"

namespace inferometer::sim {
namespace {

constexpr int format_version = 1;
constexpr Duration write_interval = 100ms;
constexpr std::size_t max_pending_bytes = std::size_t{512} << 20U;

std::optional<std::int64_t> nanoseconds(std::optional<Instant> time) {
  return time ? std::optional{time->time_since_epoch().count()} : std::nullopt;
}

}  // namespace

void append_log_line(std::string& out, const LogEntry& entry) {
  boost::crc_32_type checksum;
  checksum.process_bytes(entry.body->data(), entry.body->size());
  std::int64_t output_tokens = 0;
  for (const LogEntry::Write& write : entry.writes) output_tokens += write.tokens;
  json::Writer json{out, json::Writer::Layout::one_line};
  json.object([&] {
    json.field("version", format_version);
    json.field("id", entry.id);
    json.field("request_id", entry.request_id);
    json.field("body_crc32", checksum.checksum());
    json.field("status", entry.status);
    json.field("aborted", entry.aborted);
    json.field("fault", entry.fault.empty() ? std::nullopt : std::optional{entry.fault});
    json.field("ending", name_of(entry.ending));
    json.field("prompt_tokens", entry.prompt_tokens);
    json.field("output_tokens", output_tokens);
    json.field("arrival_ns", nanoseconds(entry.arrival));
    json.field("admitted_ns", nanoseconds(entry.admitted));
    json.field("first_token_due_ns", nanoseconds(entry.first_token_due));
    json.key("token_ns").array([&] {
      for (const LogEntry::Write& write : entry.writes) {
        for (std::int64_t token = 0; token < write.tokens; ++token) json.value(nanoseconds(write.at));
      }
    });
  });
}

TokenLog::TokenLog(const std::filesystem::path& path) : path_{path}, file_{path} {}

void TokenLog::add(LogEntry entry) {
  const std::scoped_lock lock{mutex_};
  if (pending_bytes_ > max_pending_bytes) {
    ++dropped_;
    return;
  }
  pending_bytes_ += sizeof entry + entry.body->size() + entry.writes.capacity() * sizeof(LogEntry::Write);
  pending_.push_back(std::move(entry));
}

void TokenLog::finish() {
  thread_.request_stop();
  thread_.join();
  write_pending();
  if (failure_) throw Error{failure_->diagnostics()};
  if (dropped_ == 0) return;
  throw Error{Diagnostic{.file = path_,
                         .problem = "the token log fell behind and lost " + count_of(dropped_, "line"),
                         .hint = "put it on a faster disk"}};
}

// It wakes by the clock, so that adding an entry costs the I/O thread no system call.
void TokenLog::run(const std::stop_token& stop) {
  net::prefer_giving_way();
  std::mutex unshared;
  std::unique_lock lock{unshared};
  std::condition_variable_any stopped;
  while (!stopped.wait_for(lock, stop, write_interval, [&] { return stop.stop_requested(); }))
    write_pending();
}

void TokenLog::write_pending() {
  std::vector<LogEntry> entries;
  {
    const std::scoped_lock lock{mutex_};
    entries.swap(pending_);
    pending_bytes_ = 0;
  }
  if (failure_) return;
  try {
    std::string lines;
    for (const LogEntry& entry : entries) {
      append_log_line(lines, entry);
      if (lines.size() < (std::size_t{1} << 20U) && &entry != &entries.back()) continue;
      file_.write(lines);
      lines.clear();
    }
  } catch (const Error& error) {
    failure_ = error;
    log::warning(error.diagnostics().front());
  }
}

}  // namespace inferometer::sim
