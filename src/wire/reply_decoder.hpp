#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/record.hpp"
#include "wire/api.hpp"
#include "wire/byte_tail.hpp"
#include "wire/sse_parser.hpp"
#include "wire/token_pattern.hpp"

namespace inferometer::wire {

struct Reply {
  std::string text;       // All generated output: reasoning, answer and tool calls.
  bool generated = true;  // False for an API that has no output to count.
  std::vector<Chunk> chunks;
  std::vector<Duration> blank_chunks, empty_texts;
  std::vector<std::uint32_t> chunk_ends;  // For each chunk with output, where its part of `text` ends.
  bool server_counted_chunks = false;     // Each chunk's tokens are the server's count, and not just 1.
  bool opens_with_role = false;           // Its first blank chunk names the role.
  bool hides_reasoning = false;
  std::optional<Duration> opened, finished;  // Every token was made between these.
  std::optional<Duration> first_answer;
  Usage usage;
  std::string finish_reason;
  std::string id;  // The server's own name for it.
  std::optional<RequestError> error;
  std::string received;          // With an error: the last 2 KiB of the body, up to the fault.
  std::optional<Bodies> bodies;  // Without the request.
  std::vector<TextSpan> reasoning, calling;
  std::vector<ToolCall> tool_calls;
  bool refused = false;

  // The text without its reasoning.
  std::string answer() const;
  // The answer without its tool calls.
  std::string content() const;
  std::string thoughts() const;
};

// What the request allows of its reply.
struct Allowance {
  std::int64_t tokens = 0;  // 0: it set no limit.
  std::int64_t request_bytes = 0;
};

// Turns a reply's body into a Reply, with the same result however the bytes are split. Whether it is a
// stream is read from the bytes, as servers answer a streaming request with plain JSON when it fails.
class ReplyDecoder {
 public:
  static constexpr std::size_t max_event_bytes = std::size_t{64} << 20U;  // Also for a whole reply.
  static constexpr std::size_t max_stream_bytes = std::size_t{1} << 30U;
  static constexpr std::size_t max_error_bytes = std::size_t{8} << 10U;

  ReplyDecoder(const Api& api, bool keep_bodies, Allowance allowance = {});

  void set_status(int status) { status_ = status; }
  void set_location(std::string_view url);  // Of a redirect, which is not followed.
  // Starts to load the memory that `feed` writes to.
  void warm_up() const;
  // False once the reply has failed, so that reading on is of no use.
  [[nodiscard]] bool feed(std::string_view bytes, Duration at);
  // When the reply last got further. Comments, pings and padding show only that the connection is open.
  Duration advanced_at() const { return advanced_at_; }

  // The shortest time from a token to the next event, among those that `feed` has found since the last call.
  struct Gap {
    Duration length;
    bool after_first_token;
  };
  std::optional<Gap> take_gap() { return std::exchange(gap_, std::nullopt); }
  // Whether one more chunk can reach the request's limit.
  bool is_near_limit() const {
    return allowance_.tokens > 0 && allowance_.tokens - tokens_ <= largest_chunk_;
  }

  // One of these ends the decoding: the body ended as HTTP wants it to, or it did not.
  Reply finish();
  Reply cut_short(std::optional<RequestError> cause);

 private:
  enum class Form : std::uint8_t { unknown, stream, whole };

  void feed_stream(std::string_view& bytes);
  void take_event(const SseEvent& event);
  void take_json(std::string_view text);
  bool take_by_pattern(std::string_view text);
  void take_tokens(const Event& event, std::string_view json_text);
  void add_chunk(const Event& event, std::string_view json_text);
  void add_blank(const Event& event);
  std::uint32_t newly_counted(const Event& event);
  void note_gap();
  void note_tokens(std::uint32_t count);
  void check_size();
  void settle_chunk_counts();
  void settle_usage();
  void finish_stream();
  void finish_whole();
  void fail(std::string type, std::string_view message);
  void fail_with_status();
  Reply release();

  const Api& api_;
  Allowance allowance_;
  SseParser events_{max_event_bytes};
  Reply reply_;
  Earlier earlier_;
  TokenPattern pattern_;
  std::uint32_t misses_ = 0;  // Of the pattern, in a row.
  std::string whole_;
  ByteTail tail_;
  int status_ = 200;
  Form form_ = Form::unknown;
  Duration at_{}, advanced_at_{};
  std::optional<Duration> token_at_;  // Of the last event, if that may have held a token.
  std::optional<Gap> gap_;
  std::int64_t tokens_ = 0, largest_chunk_ = 1;  // By the server's count, or one for each chunk.
  std::size_t received_ = 0;
  std::size_t counted_chunks_ = 0;
  std::int64_t counted_tokens_ = 0, unexplained_tokens_ = 0;
  std::vector<std::pair<std::size_t, std::uint32_t>> counted_blanks_;  // Their places and their tokens.
  bool recognized_ = false;
  bool done_ = false;
};

}  // namespace inferometer::wire
