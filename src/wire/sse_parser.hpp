#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace inferometer::wire {

// Valid until the next call to the parser, and while the input it came from lives.
struct SseEvent {
  std::string_view name, data;
  std::string_view comment;  // The last one after its name.
};

// Server-sent events. Yields the same events however the input is split, with LF, CR or CRLF line ends.
class SseParser {
 public:
  explicit SseParser(std::size_t max_event_bytes) : max_event_bytes_{max_event_bytes} {}

  // Consumes from the front of `input`, at most one event.
  std::optional<SseEvent> next(std::string_view& input);
  // The event that the stream ended in, without its blank line.
  std::optional<SseEvent> finish();

  bool event_too_large() const { return too_large_; }
  // The start of the first line that was no part of an event, such as a proxy's page.
  const std::string& stray_text() const { return stray_; }

 private:
  std::optional<std::string_view> take_plain_event(std::string_view& input);
  std::optional<std::string_view> next_line(std::string_view& input);
  void take_field(std::string_view line);
  std::optional<SseEvent> dispatch();

  std::size_t max_event_bytes_;
  std::string partial_line_, name_, data_, comment_, stray_;
  bool has_data_ = false;
  bool dispatched_ = false;
  bool after_cr_ = false;
  bool first_line_ = true;
  bool too_large_ = false;
};

}  // namespace inferometer::wire
