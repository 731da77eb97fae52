#include "compat/endpoints/results/events.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "json/writer.hpp"
#include "metrics/request_figures.hpp"
#include "model/plan/accuracy.hpp"
#include "model/texts.hpp"
#include "report/log_export.hpp"
#include "report/sections.hpp"

namespace inferometer::compat::endpoints {
namespace {

// Accuracy phases follow, under the number of their stage.
constexpr std::int64_t warmup_key = -2;
constexpr std::int64_t performance_key = -1;

// The order within one instant. A reply that frees a place comes before the request that takes it, and
// requests that are due together come by their index.
constexpr std::uint64_t opening_rank = 0;
constexpr std::uint64_t reply_rank = 1;
constexpr std::uint64_t first_issue_rank = 2;
constexpr std::uint64_t closing_rank = UINT64_MAX;

std::string uuid_of(const RunInfo& info, const RequestId& id) {
  return fmt::format("{:016x}{:01x}{:03x}{:012x}",
                     static_cast<std::uint64_t>(info.anchor.time_since_epoch().count()),
                     static_cast<unsigned>(id.phase), id.stage, id.index);
}

void write_json_or_null(json::Writer& json, const std::string& text) {
  json.raw(text.empty() ? "null" : text);
}

void write_prompt(json::Writer& json, const Texts& texts) {
  json.value(std::string_view{"PromptData"});
  json.value(texts.prompt.empty() ? std::nullopt : std::optional<std::string_view>{texts.prompt});
  if (texts.prompt_ids.empty()) {
    json.value(std::nullopt);
  } else {
    json.array([&] {
      for (const std::uint32_t id : texts.prompt_ids) json.value(std::int64_t{id});
    });
  }
  write_json_or_null(json, texts.messages);
  write_json_or_null(json, texts.tools);
}

// Streamed text is the first chunk and then the rest.
void write_text(json::Writer& json, std::string_view text, std::size_t first) {
  if (first == 0 || text.empty()) {
    json.value(text);
    return;
  }
  first = std::min(first, text.size());
  while (first < text.size() && is_utf8_continuation(text[first])) ++first;
  json.array([&] {
    json.value(text.substr(0, first));
    if (first < text.size()) json.value(text.substr(first));
  });
}

void write_reply(json::Writer& json, const Texts& texts) {
  json.value(std::string_view{"TextModelOutput"});
  write_text(json, texts.output, texts.reasoning.empty() ? texts.first_chunk_bytes : 0);
  texts.reasoning.empty() ? json.value(std::nullopt)
                          : write_text(json, texts.reasoning, texts.first_chunk_bytes);
  write_json_or_null(json, texts.tool_calls);
}

void write_error(json::Writer& json, const RequestError& error) {
  json.value(std::string_view{"ErrorData"});
  json.value(error.type);
  json.value(error.message);
}

// What all events of one request have in common.
struct Subject {
  std::string uuid;
  std::string_view conversation;
  std::optional<std::uint64_t> turn;
};

void write_event(std::string& line, std::string_view type, Duration at, const Subject& subject,
                 const std::function<void(json::Writer&)>& write_data = {},
                 std::string_view finish_reason = {}) {
  line.clear();
  json::Writer json{line, json::Writer::Layout::one_line};
  json.object([&] {
    json.field("event_type", type);
    json.field("timestamp_ns", at.count());
    json.field("sample_uuid", subject.uuid);
    json.field("conversation_id", subject.conversation);
    json.field("turn", subject.turn);
    json.key("data");
    write_data ? json.array([&] { write_data(json); }) : json.value(std::nullopt);
    if (!finish_reason.empty()) json.field("finish_reason", finish_reason);
  });
}

void write_when_full(std::string& block, OutputFile& file) {
  if (block.size() < report::block_bytes) return;
  file.write(block);
  block.clear();
}

}  // namespace

std::uint64_t turn_number(const TurnInfo& turn) {
  std::uint64_t number = std::uint64_t{turn.turn} + 1;
  std::from_chars(turn.event_id.data(), turn.event_id.data() + turn.event_id.size(), number);
  return number;
}

EventFiles::EventFiles(const RunInfo& info, const Tracked& tracked, const std::filesystem::path& folder)
    : info_{info}, tracked_{tracked}, events_{folder}, rows_{folder} {
  add_session_event("session.started", tracked.run_start, opening_rank);
  if (!report::has_only_accuracy(info))
    add_session_event("session.start_performance_tracking", tracked.start, opening_rank);
}

void EventFiles::add_session_event(std::string_view type, Duration at, std::uint64_t rank) {
  write_event(line_, type, at, {});
  events_.add(at.count(), line_, rank);
}

void EventFiles::add(const Record& record) {
  const Subject subject{uuid_of(info_, record.id), record.turn ? record.turn->session_id : std::string_view{},
                        record.turn ? std::optional{turn_number(*record.turn)} : std::nullopt};
  const auto add_event = [&](std::string_view type, Duration at, const auto&... more) {
    write_event(line_, type, at, subject, more...);
    events_.add(at.count(), line_, at == record.due ? first_issue_rank + record.id.index : reply_rank);
  };
  static const Texts none;
  const Texts& texts = record.texts ? *record.texts : none;
  add_event("sample.issued", record.due, [&](json::Writer& json) { write_prompt(json, texts); });
  const std::vector<Chunk> chunks = metrics::chunks_with_text(record);
  for (std::size_t i = 0; i < chunks.size() && (i == 0 || tracked_.settings.all_chunks); ++i)
    add_event(i == 0 ? "sample.recv_first" : "sample.recv_non_first", chunks[i].at);
  if (record.error) {
    add_event("error.generic", record.end, [&](json::Writer& json) { write_error(json, *record.error); });
    add_event("sample.complete", record.end);
  } else if (record.outcome == Outcome::success) {
    add_event(
        "sample.complete", record.end, [&](json::Writer& json) { write_reply(json, texts); },
        record.finish_reason);
  }

  if (!record.row) return;
  std::int64_t key = record.id.phase == Phase::warmup ? warmup_key : performance_key;
  if (record.id.phase == Phase::accuracy) key = record.id.stage;
  rows_.add(key, fmt::format(R"("{}":{})", subject.uuid, *record.row), record.id.index);
}

void EventFiles::write_events(const std::filesystem::path& target) {
  if (!report::has_only_accuracy(info_))
    add_session_event("session.stop_performance_tracking", tracked_.stop, closing_rank);
  add_session_event("session.stop_loadgen", tracked_.run_end, closing_rank);
  add_session_event("session.ended", tracked_.run_end, closing_rank);
  report::write_in_parts(target, [&](OutputFile& file) {
    std::string block;
    events_.drain(
        [&](std::int64_t /*time*/, std::string_view line) { write_when_full(block += line, file); });
    file.write(block);
  });
}

void EventFiles::write_rows(const std::filesystem::path& target) {
  report::write_in_parts(target, [&](OutputFile& file) {
    std::string block = "{";
    std::optional<std::int64_t> phase;
    rows_.drain([&](std::int64_t key, std::string_view entry) {
      block += phase == key ? "," : fmt::format("{}{}:{{", phase ? "}," : "", json_string(phase_name(key)));
      phase = key;
      write_when_full(block += entry, file);
    });
    file.write(block + (phase ? "}}\n" : "}\n"));
  });
}

std::string EventFiles::phase_name(std::int64_t key) const {
  if (key < 0) return key == warmup_key ? "warmup" : "performance";
  const auto stage = static_cast<std::size_t>(key);
  if (info_.accuracy && stage < info_.accuracy->datasets.size()) return info_.accuracy->datasets[stage].name;
  return fmt::format("accuracy_{}", stage);
}

}  // namespace inferometer::compat::endpoints
