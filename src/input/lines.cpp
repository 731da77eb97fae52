#include "input/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encodings.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer::input {
namespace {

constexpr std::size_t line_block_bytes = std::size_t{64} << 10U;

// Searches a piece at a time, or each line of a file without LF would cost a search of the whole buffer.
std::size_t line_length(std::string_view text) {
  constexpr std::size_t piece_bytes = 512;
  for (std::size_t at = 0; at < text.size(); at += piece_bytes) {
    const std::string_view piece = text.substr(at, piece_bytes);
    const std::size_t lf = piece.find('\n');
    const std::size_t end = std::min(lf, piece.substr(0, lf).find('\r'));
    if (end != std::string_view::npos) return at + end;
  }
  return text.size();
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, line_length(text));
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

LineReader::LineReader(OpenText text, std::size_t max_line_bytes)
    : text_{std::move(text.rest)},
      file_{std::move(text.file)},
      max_line_bytes_{max_line_bytes},
      buffer_{std::move(text.head)} {}

std::optional<std::string_view> LineReader::next() {
  while (!ended_ || taken_ < buffer_.size()) {
    std::string_view rest = std::string_view{buffer_}.substr(taken_);
    const std::string_view line = take_line(rest);
    if (line.size() > max_line_bytes_) {
      throw Error{Diagnostic{
          .file = file_,
          .line = line_ + 1,
          .problem = fmt::format("this line is over the limit of {} bytes", with_commas(max_line_bytes_)),
          .hint = "check that this is the file you meant"}};
    }
    // A line that reaches the buffer's end may go on, if only with the LF after its CR.
    if (!rest.empty() || ended_) {
      line_end_ = {line.end(), rest.begin()};
      taken_ = buffer_.size() - rest.size();
      ++line_;
      return line;
    }
    buffer_.erase(0, std::exchange(taken_, 0));
    ended_ = !fill_to(buffer_.size() + std::max(line_block_bytes, buffer_.size()), buffer_, *text_);
  }
  return std::nullopt;
}

std::optional<std::string_view> LineReader::next_prose() {
  std::optional<std::string_view> line = next();
  if (line) line = without_byte_order_mark(*line);
  const bool is_fence = line && line->starts_with("```") && line->find_first_of(" `,", 3) == npos;
  return line == "\x1A" || is_fence ? "" : line;
}

}  // namespace inferometer::input
