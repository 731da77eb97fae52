#include "wire/sse_parser.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace inferometer::wire {

std::optional<SseEvent> SseParser::next(std::string_view& input) {
  if (std::exchange(dispatched_, false)) {
    name_.clear();
    data_.clear();
    comment_.clear();
  }
  if (const auto data = take_plain_event(input)) return SseEvent{{}, *data};
  while (const auto line = next_line(input)) {
    if (!line->empty()) {
      take_field(*line);
      partial_line_.clear();
    } else if (const auto event = dispatch()) {
      return event;
    }
  }
  return std::nullopt;
}

std::optional<SseEvent> SseParser::finish() {
  std::string_view ending = "\r\r";
  return next(ending);
}

// Nearly every event is one whole `data` line, which needs no copy.
std::optional<std::string_view> SseParser::take_plain_event(std::string_view& input) {
  constexpr std::string_view field = "data: ";
  constexpr std::size_t longest = 4096;
  if (has_data_ || too_large_ || !name_.empty() || !partial_line_.empty() || !input.starts_with(field))
    return std::nullopt;
  const std::string_view window = input.substr(0, std::min(longest, max_event_bytes_));
  const std::string_view line = window.substr(0, window.find('\n'));
  if (!window.substr(line.size()).starts_with("\n\n") || line.find('\r') != std::string_view::npos)
    return std::nullopt;
  after_cr_ = first_line_ = false;
  input.remove_prefix(line.size() + 2);
  return line.substr(field.size());
}

std::optional<std::string_view> SseParser::next_line(std::string_view& input) {
  if (!input.empty() && std::exchange(after_cr_, false) && input.front() == '\n') input.remove_prefix(1);
  // Searches for one byte are far faster than find_first_of. The window keeps them linear on a stream that
  // uses only CR.
  constexpr std::size_t window_size = 1024;
  std::size_t end = 0;
  for (bool found = false; !found && end < input.size();) {
    const std::string_view window = input.substr(end, window_size);
    const std::string_view before_lf = window.substr(0, window.find('\n'));
    const std::size_t size = std::min(before_lf.size(), before_lf.find('\r'));
    found = size < window.size();
    end += size;
  }
  too_large_ = too_large_ || data_.size() + partial_line_.size() + end > max_event_bytes_;
  if (too_large_ || end == input.size()) {
    if (!too_large_) partial_line_ += input;
    input = {};
    return std::nullopt;
  }
  const std::string_view line = input.substr(0, end);
  after_cr_ = input[end] == '\r';
  input.remove_prefix(end + 1);
  return partial_line_.empty() ? line : std::string_view{partial_line_.append(line)};
}

void SseParser::take_field(std::string_view line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (std::exchange(first_line_, false) && line.starts_with(byte_order_mark)) {
    line.remove_prefix(byte_order_mark.size());
  }
  const std::string_view field = line.substr(0, line.find(':'));
  std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);

  // Older llama.cpp builds send errors in a field of their own.
  if (field == "data" || field == "error") {
    if (field == "error") name_ = field;
    if (std::exchange(has_data_, true)) data_ += '\n';
    data_ += value;
  } else if (field == "event") {
    name_ = value;
  } else if (field.empty()) {
    if (!name_.empty()) comment_ = excerpt(value, 2000);
  } else if (field != "id" && field != "retry" && stray_.empty()) {
    stray_ = excerpt(line, 200);
  }
}

std::optional<SseEvent> SseParser::dispatch() {
  // The standard drops an event without data, but a server may name an error and say no more.
  if (!std::exchange(has_data_, false) && name_.empty()) return std::nullopt;
  dispatched_ = true;
  return SseEvent{name_, data_, comment_};
}

}  // namespace inferometer::wire
