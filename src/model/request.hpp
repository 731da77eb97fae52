#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/header.hpp"
#include "base/names.hpp"
#include "base/time.hpp"
#include "model/apis.hpp"
#include "model/constraint.hpp"
#include "model/media.hpp"
#include "model/session.hpp"

namespace inferometer {

// Only `measure` counts in figures. `probe` is a sweep's. Each stage of `accuracy` is one scored dataset.
enum class Phase : std::uint8_t { measure, warmup, probe, accuracy };
constexpr auto names_of(Phase /*tag*/) { return name_list("measure", "warmup", "probe", "accuracy"); }

// The warm-up, or a measured stage.
struct StageId {
  Phase phase = Phase::measure;
  std::uint32_t stage = 0;

  bool operator==(const StageId&) const = default;
};

struct RequestId {
  Phase phase = Phase::measure;
  std::uint32_t stage = 0;  // 0 in the warm-up.
  std::uint64_t index = 0;  // From 0 in the warm-up and in each stage.
};

// A member of a JSON object that a dataset gave, and that is passed on as it is.
struct JsonField {
  std::string key, json;
};

// Text, or one image, video or sound.
struct ContentPart {
  std::optional<MediaKind> media;  // Absent for text.
  std::string data;                // The text; or the media in base64; or, without a `mime_type`, a link.
  std::string mime_type;           // Such as "image/png".
};

struct Message {
  std::string role, content;
  std::vector<ContentPart> parts;  // In place of `content`.
  std::vector<JsonField> fields;   // Such as "tool_calls" and "name".
};

// What reports can group requests by. Empty: none.
struct Tags {
  std::string label;                 // Of the workload, in a mix.
  std::string adapter;               // Sent in place of the model's name.
  std::string url;                   // Only in a run with several.
  std::string upstream;              // The replica or pod that the reply's headers name.
  std::string tenant, model, route;  // Of a request log's row. The last two only if its rows differ in them.

  bool operator==(const Tags&) const = default;
};

// The dataset rows that were passed over to reach a request's own.
struct SkippedRows {
  std::uint64_t bad = 0, filtered = 0, too_long = 0;

  bool operator==(const SkippedRows&) const = default;
};

// What a prompt is meant to share with others in a server's prefix cache.
struct Sharing {
  std::uint64_t scope = 0;        // Requests of different scopes are meant to share nothing.
  std::uint64_t pass = 0;         // Nor are those of different passes over the data, after the system prompt.
  std::size_t system_bytes = 0;   // How much of `prompt` is a system prompt.
  std::int64_t reply_tokens = 0;  // What the server itself wrote of it since the turn before.
};

struct Sample;

// What to ask a model, in no API's spelling.
struct Request {
  RequestId id;
  std::optional<Duration> due;  // From the stage's start. Absent in a closed loop, where a free slot decides.

  // Exactly one of these three: text or ids for completions, messages for chat.
  std::string prompt;
  std::vector<std::uint32_t> prompt_ids;
  std::vector<Message> messages;
  bool has_special_tokens = false;  // `prompt` is a rendered chat, so the server must add none.

  // By our tokenizer: with special tokens for completions, and the messages' text alone for chat.
  std::optional<std::int64_t> prompt_tokens;
  std::int64_t max_tokens = 0;
  std::vector<JsonField> fields;  // Such as "tools" and "temperature". The config's own fields win.
  std::shared_ptr<const ReplyConstraint> constraint;  // Null for a free reply.

  std::vector<MediaInfo> media;
  Tags tags;
  std::optional<std::uint64_t> row;  // Of the dataset, from 0. Absent for data that has no rows.
  SkippedRows skipped_rows;
  std::shared_ptr<const Sample> sample;  // Null unless its reply is to be scored.

  std::optional<TurnInfo> turn;  // Absent outside a session.
  std::vector<Header> headers;   // Its own, which replace the config's of the same name.
  std::string model;             // Empty: the server's. An adapter wins over it.
  std::optional<ApiType> api;    // Absent: the plan's.
  bool may_stop_early = false;   // `ignore_eos` is not sent.

  Sharing sharing;
  std::string cache_salt;  // Empty: the field is not sent.
};

}  // namespace inferometer
