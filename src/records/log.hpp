#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/file.hpp"
#include "model/record.hpp"
#include "model/session_record.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// records.jsonl.zst: a line of JSON for each request and each session, in a series of zstd frames.
namespace inferometer::records {

struct FreeZstd {
  void operator()(ZSTD_CCtx_s* context) const;
  void operator()(ZSTD_DCtx_s* context) const;
};

// Must not be used again once it has thrown.
class LogWriter {
 public:
  explicit LogWriter(const std::filesystem::path& path);

  void add(const Record& record);
  void add(const SessionRecord& session);

  // Ends the frame, if it holds anything. Records added since the last call may be lost in a kill.
  void flush();

 private:
  void line_added();
  void compress(bool end_frame);

  OutputFile file_;
  std::unique_ptr<ZSTD_CCtx_s, FreeZstd> zstd_;
  std::string lines_, compressed_;
  bool in_frame_ = false;
};

struct LogSummary {
  bool torn = false;          // It ends in the middle of a frame or line, as a kill or a full disk leaves it.
  std::uint64_t skipped = 0;  // Records of phases that this release does not know.
};

// An Error that it throws is given the file and line of the record.
using RecordHandler = std::function<void(const Record&)>;
using SessionHandler = std::function<void(const SessionRecord&)>;

// Takes the log's bytes, split anywhere, and does no I/O.
class LogParser {
 public:
  static constexpr std::size_t default_max_line_bytes = std::size_t{1} << 30U;

  LogParser(std::string file_name, RecordHandler handle, std::size_t max_line_bytes = default_max_line_bytes);

  // Without one, sessions are passed over.
  void on_session(SessionHandler handle) { handle_session_ = std::move(handle); }

  void consume(std::string_view bytes);
  LogSummary finish() const;

 private:
  void split_lines(std::string_view text);
  void take_line();
  [[noreturn]] void fail(std::string problem) const;

  std::string file_name_;
  RecordHandler handle_;
  SessionHandler handle_session_;
  std::size_t max_line_bytes_;
  std::unique_ptr<ZSTD_DCtx_s, FreeZstd> zstd_;
  std::string block_, line_;
  std::uint64_t line_number_ = 1, skipped_ = 0;
  bool in_frame_ = false;
  bool in_zeros_ = false;
};

LogSummary read_log(const std::filesystem::path& path, const RecordHandler& handle,
                    const SessionHandler& handle_session = {});
// The same, for a handler that knows of `Record::even_chunks`.
LogSummary read_log_as_stored(const std::filesystem::path& path, const RecordHandler& handle,
                              const SessionHandler& handle_session);

}  // namespace inferometer::records
