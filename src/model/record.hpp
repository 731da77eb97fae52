#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/time.hpp"
#include "model/request.hpp"
#include "model/span.hpp"

namespace inferometer {

// A cancelled request was cut off by us. It is neither a success nor a failure.
enum class Outcome : std::uint8_t { success, failure, cancelled };
constexpr auto names_of(Outcome /*tag*/) { return name_list("success", "failure", "cancelled"); }

// A stream event that carried tokens: of text, reasoning or a tool call, or ones that have no text.
struct Chunk {
  Duration at;
  std::uint32_t tokens = 1;  // At least 1.
  bool textless = false;     // A special token, say, or part of a character.

  bool operator==(const Chunk&) const = default;
};

// The server's own counts.
struct Usage {
  std::optional<std::int64_t> prompt_tokens, completion_tokens, cached_tokens, reasoning_tokens;

  bool operator==(const Usage&) const = default;
};

// `type` uses inference-perf's names, such as "HTTP Error 429" and "TimeoutError", since users match on them.
struct RequestError {
  std::string type, message;

  bool operator==(const RequestError&) const = default;
};

// How long a new connection took. A reused one has none of this.
struct ConnectTimes {
  Duration tcp;
  std::optional<Duration> tls;

  bool operator==(const ConnectTimes&) const = default;
};

// Kept only for the per-request report.
struct Bodies {
  std::string request, response;
  std::string usage;                      // The server's usage object as JSON; empty if it sent none.
  std::vector<std::string> chunk_events;  // The JSON of each Chunk's event.

  bool operator==(const Bodies&) const = default;
};

// What was asked and answered, in no API's spelling.
struct SpanContent {
  std::string prompt;
  std::vector<Message> messages;
  std::vector<JsonField> fields;
  std::optional<Message> reply;
};

struct Texts;

// All that is known of one request. Times count from the run's anchor.
struct Record {
  RequestId id;
  Outcome outcome = Outcome::success;

  Duration due{};                        // When the schedule wanted it sent.
  Duration start{};                      // Before taking a connection.
  std::optional<Duration> sent;          // Just before the write that completed the request.
  std::optional<Duration> first_answer;  // The first chunk that was not reasoning.
  Duration end{};                        // The reply's last byte, or the failure.
  std::vector<Chunk> chunks;             // Empty unless the reply was streamed.
  // Each chunk after the first stands for `tokens` chunks of one token, evenly spaced since the one before.
  bool even_chunks = false;
  // The tokens of the chunks after this one are all that were made in their time. TPOT and ITL rest on those.
  std::uint32_t paced_from = 0;
  // Events with a choice but no token, such as a role or a finish reason alone.
  std::vector<Duration> blank_chunks;
  // Events with an empty text and no role, whether or not they had a token. vLLM's benchmark times them.
  std::vector<Duration> empty_texts;

  Duration read_lag{};  // The longest that received bytes waited for us to read them.
  // The longest that any of its bytes can have waited for the I/O thread. Unread chunks take the newest one's
  // time, so a lag near the gap between chunks blurs them.
  Duration loop_lag{};
  bool kernel_timestamps = true;  // False if any receive time had to be taken at the read instead.
  std::optional<ConnectTimes> connect;

  bool held = false;                  // It came due while the user's cap was full.
  bool lacked_socket = false;         // It had to wait for a free port or descriptor.
  bool cancelled_on_purpose = false;  // By `load.cancellation`, and not by the run's end.
  std::uint32_t retries = 0;          // Further attempts that the user asked for. `start` is the first's.
  std::uint32_t resends = 0;          // After a pooled connection turned out to be closed.
  bool throttled = false;             // It was retried because the server refused it as too much.
  Duration retry_wait{};              // From `start` until its last attempt began.

  Tags tags;
  std::vector<MediaInfo> media;
  std::optional<std::uint64_t> row;  // Of the dataset, from 0. Absent for data that has no rows.
  SkippedRows skipped_rows;
  std::optional<std::uint64_t> prompt_hash;  // Equal for equal prompts, media included.
  // The share of the prompt that the workload means a cache to hold. Absent where no prompts share any.
  std::optional<double> reusable;

  std::int64_t request_bytes = 0;
  std::int64_t max_tokens = 0;
  bool may_stop_early = false;  // `max_tokens` was only an allowance, and no length to reach.
  std::optional<std::int64_t> client_prompt_tokens;
  std::optional<std::int64_t> rough_prompt_tokens;  // In its place, by the stand-in for a tokenizer.
  // The whole reply by our tokenizer. Absent without one, and for most replies whose usage equals their
  // number of chunks: those are tokenized only as a sample.
  std::optional<std::int64_t> client_output_tokens;
  Usage usage;
  std::string finish_reason;
  // For finding it in logs: from a header, which is often a gateway's, and from the body, which is the
  // engine's.
  std::string request_id, reply_id;
  bool without_text = false;  // A success that was to generate, and held no text, reasoning or tool call.
  std::optional<ConstraintCheck> constraint;
  std::shared_ptr<const Sample> sample;  // Only in an accuracy phase.

  std::optional<RequestError> error;  // Present for a failure, and only then.
  std::string received;               // The last bytes of a failed reply's body.
  std::optional<Bodies> bodies;
  std::shared_ptr<const Texts> texts;  // Only for a tool whose files need them.

  std::optional<TurnInfo> turn;                // Absent outside a session.
  std::optional<SpanContext> span;             // Absent unless the run is traced.
  std::string model;                           // Only where a session's source chose it.
  std::shared_ptr<const SpanContent> content;  // Only for spans that hold it; never saved.
};

}  // namespace inferometer
