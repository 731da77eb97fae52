#include "records/log.hpp"

#include <fmt/core.h>
#define ZSTD_STATIC_LINKING_ONLY  // For the name of one parameter, which a library may refuse.
#include <zstd.h>

#include <new>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/token_placement.hpp"
#include "records/record_line.hpp"

namespace inferometer::records {
namespace {

constexpr std::size_t block_bytes = std::size_t{128} << 10U;

}  // namespace

void FreeZstd::operator()(ZSTD_CCtx* context) const { ZSTD_freeCCtx(context); }
void FreeZstd::operator()(ZSTD_DCtx* context) const { ZSTD_freeDCtx(context); }

LogWriter::LogWriter(const std::filesystem::path& path)
    : file_{path}, zstd_{ZSTD_createCCtx()}, compressed_(block_bytes, '\0') {
  if (!zstd_) throw std::bad_alloc{};
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
  // Times are mostly random digits. A short match among them costs more than it saves, in bytes and in time,
  // so it looks for few. Skipping places would turn off the coding of single digits unless that is asked for.
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_minMatch, 7);
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_hashLog, 12);
  if (ZSTD_isError(ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable)) == 0)
    ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_targetLength, 2);
  compress(true);  // zstd tools refuse an empty file, but not an empty frame.
}

void LogWriter::add(const Record& record) {
  append_line(lines_, record);
  line_added();
}

void LogWriter::add(const SessionRecord& session) {
  append_line(lines_, session);
  line_added();
}

void LogWriter::line_added() {
  in_frame_ = true;
  if (lines_.size() >= block_bytes) compress(false);
}

void LogWriter::flush() {
  if (std::exchange(in_frame_, false)) compress(true);
}

void LogWriter::compress(bool end_frame) {
  ZSTD_inBuffer in{lines_.data(), lines_.size(), 0};
  std::size_t pending = 0;
  do {
    ZSTD_outBuffer out{compressed_.data(), compressed_.size(), 0};
    pending = ZSTD_compressStream2(zstd_.get(), &out, &in, end_frame ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(pending) != 0) {
      throw Error{fmt::format("cannot compress the record log: {}", ZSTD_getErrorName(pending))};
    }
    file_.write({compressed_.data(), out.pos});
  } while (in.pos < in.size || (end_frame && pending > 0));
  lines_.clear();
}

LogParser::LogParser(std::string file_name, RecordHandler handle, std::size_t max_line_bytes)
    : file_name_{std::move(file_name)},
      handle_{std::move(handle)},
      max_line_bytes_{max_line_bytes},
      zstd_{ZSTD_createDCtx()},
      block_(block_bytes, '\0') {
  if (!zstd_) throw std::bad_alloc{};
}

void LogParser::consume(std::string_view bytes) {
  bool more_output = false;
  while (!bytes.empty() || more_output) {
    // After a power cut, a file system may leave zeros in place of the last writes.
    in_zeros_ = in_zeros_ || (!in_frame_ && bytes.front() == '\0');
    if (in_zeros_) {
      if (bytes.find_first_not_of('\0') != std::string_view::npos) fail("damaged: zeros in place of a frame");
      return;
    }
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    ZSTD_outBuffer out{block_.data(), block_.size(), 0};
    const std::size_t expected = ZSTD_decompressStream(zstd_.get(), &out, &in);
    if (ZSTD_isError(expected) != 0)
      fail(fmt::format("damaged, or not zstd: {}", ZSTD_getErrorName(expected)));
    bytes.remove_prefix(in.pos);
    in_frame_ = expected != 0;
    more_output = in_frame_ && out.pos == out.size;
    split_lines({block_.data(), out.pos});
  }
}

LogSummary LogParser::finish() const {
  return {.torn = in_frame_ || in_zeros_ || !line_.empty(), .skipped = skipped_};
}

void LogParser::split_lines(std::string_view text) {
  while (!text.empty()) {
    const std::size_t end = text.find('\n');
    line_ += text.substr(0, end);
    if (line_.size() > max_line_bytes_) {
      fail(fmt::format("a line is over the limit of {} bytes", with_commas(max_line_bytes_)));
    }
    if (end == std::string_view::npos) return;
    text.remove_prefix(end + 1);
    if (!trim(line_).empty()) take_line();
    line_.clear();
    ++line_number_;
  }
}

void LogParser::take_line() {
  try {
    const Line line = parse_line(line_);
    if (line.request) handle_(*line.request);
    if (line.session && handle_session_) handle_session_(*line.session);
    if (!line.request && !line.session) ++skipped_;
  } catch (const Error& error) {
    if (!error.diagnostics().front().file.empty()) throw;
    fail(error.diagnostics().front().problem);
  }
}

void LogParser::fail(std::string problem) const {
  throw Error{Diagnostic{.file = file_name_,
                         .line = line_number_,
                         .problem = std::move(problem),
                         .hint = "copy the log again from the run's folder; zstdcat shows what can be read"}};
}

LogSummary read_log(const std::filesystem::path& path, const RecordHandler& handle,
                    const SessionHandler& handle_session) {
  const auto expand = [&](const Record& record) {
    record.even_chunks ? handle(with_every_chunk(record)) : handle(record);
  };
  return read_log_as_stored(path, expand, handle_session);
}

LogSummary read_log_as_stored(const std::filesystem::path& path, const RecordHandler& handle,
                              const SessionHandler& handle_session) {
  InputFile file{path};
  LogParser parser{path.string(), handle};
  parser.on_session(handle_session);
  std::string block(block_bytes, '\0');
  while (const std::size_t size = file.read(block.data(), block.size())) parser.consume({block.data(), size});
  return parser.finish();
}

}  // namespace inferometer::records
