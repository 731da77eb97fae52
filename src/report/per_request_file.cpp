#include "report/per_request_file.hpp"

#include <algorithm>

#include "json/view.hpp"
#include "metrics/request_figures.hpp"
#include "report/figures_json.hpp"
#include "report/log_export.hpp"
#include "wire/reply_decoder.hpp"

namespace inferometer::report {
namespace {

// Far above any real reply; a false count must not fill the disk with token times.
constexpr std::uint64_t max_token_times = 10'000'000;

void write_stream(json::Writer& json, const Record& record, std::uint64_t tokens) {
  json.key("chunk_times").array([&] {
    for (const Chunk& chunk : record.chunks) {
      if (!chunk.textless) json.value(to_seconds(chunk.at));
    }
  });
  json.key("output_token_times");
  if (tokens > max_token_times) {
    json.value(std::nullopt);
    return;
  }
  json.array([&] {
    for (const Chunk& chunk : record.chunks) {
      for (std::uint32_t i = 0; i < chunk.tokens; ++i) json.value(to_seconds(chunk.at));
    }
  });
}

void write_instance(json::Writer& json, const MediaInfo& item) {
  if (item.kind == MediaKind::audio) {
    json.field("bytes", item.bytes);
    json.field("seconds", item.seconds);
    return;
  }
  json.field("pixels", metrics::pixels_of(item));
  json.field("bytes", item.bytes);
  json.field("aspect_ratio", metrics::aspect_ratio_of(item));
  if (item.kind == MediaKind::video) json.field("frames", item.frames);
}

void write_media(json::Writer& json, const std::vector<MediaInfo>& media, MediaKind kind) {
  const auto count = std::ranges::count(media, kind, &MediaInfo::kind);
  write_object_if(count > 0, json.key(name_of(kind)), [&] {
    json.field("count", count);
    json.key("instances").array([&] {
      for (const MediaInfo& item : media) {
        if (item.kind == kind) json.object([&] { write_instance(json, item); });
      }
    });
  });
}

void write_tags(json::Writer& json, const Tags& tags, const std::optional<TurnInfo>& turn) {
  json.key("extra_info").object([&] {
    if (!turn) return;
    json.field("user_session", turn->session_id);
    json.field("chat_round", std::uint64_t{turn->turn} + 1);
  });
  json.field("lora_adapter", tags.adapter.empty() ? std::nullopt : std::optional{tags.adapter});
  json.field("graph_event_id",
             turn && !turn->event_id.empty() ? std::optional{turn->event_id} : std::nullopt);
  json.key("labels").object([&] {
    if (!tags.label.empty()) json.field("label", tags.label);
    if (!tags.url.empty()) json.field("url", tags.url);
    if (!turn) return;
    for (const auto& [name, value] : turn->labels) json.field(name, value);
  });
}

void write_computed_metrics(json::Writer& json, const Record& record, const ReportPlan& plan) {
  const RequestFigures figures = metrics::figures_of(record);
  const auto time = [&](std::string_view key, std::optional<Nanoseconds> value) {
    json.field(key, value ? std::optional{std::chrono::duration<double>{*value}.count()} : std::nullopt);
  };
  time("request_latency", figures.request_latency);
  time("normalized_time_per_output_token", figures.ntpot);
  time("time_to_first_token", figures.ttft);
  time("time_per_output_token", figures.tpot);
  time("inter_token_latency", figures.mean_itl);
  json.key("inter_token_latencies");
  if (figures.streamed_tokens > max_token_times) {
    json.value(std::nullopt);
  } else {
    json.array([&] {
      const std::span<const Chunk> paced = metrics::paced_chunks(record);
      for (std::size_t i = 1; i < paced.size(); ++i) {
        json.value(to_seconds(paced[i].at - paced[i - 1].at));
        for (std::uint32_t token = 1; token < paced[i].tokens; ++token) json.value(0.0);
      }
    });
  }
  json.field("input_tokens", figures.prompt_tokens);
  json.field("output_tokens", figures.output_len);
  time("ttft_slo_sec", record.chunks.empty() ? std::nullopt : plan.header_ttft);
  time("tpot_slo_sec", record.chunks.empty() ? std::nullopt : plan.header_tpot);
  for (const MetricRow& row : appended_rows())
    json.field(row.key(), inferometer::value_of(row, record, figures));
}

void write_tool_call(json::Writer& json, const wire::ToolCall& call) {
  json.field("id", call.id);
  json.field("type", std::string_view{"function"});
  json.key("function").object([&] {
    json.field("name", call.name);
    json.field("arguments", call.arguments);
  });
}

// A turn's reply, as later turns may hold it.
void write_output(json::Writer& json, const Bodies& bodies, ApiType api) {
  wire::ReplyDecoder decoder{wire::api_for(api), false};
  if (!decoder.feed(bodies.response, {})) return;
  const wire::Reply reply = decoder.finish();
  if (reply.error) return;
  json.field("output_text", reply.content());
  json.key("output_message").object([&] {
    json.field("role", std::string_view{"assistant"});
    json.field("content", reply.content());
    if (!reply.reasoning.empty()) json.field("reasoning_content", reply.thoughts());
    if (reply.tool_calls.empty()) return;
    write_objects(json, "tool_calls", reply.tool_calls,
                  [&](const wire::ToolCall& call) { write_tool_call(json, call); });
  });
}

void write_info(json::Writer& json, const Record& record, const Bodies& bodies, const RunInfo& info) {
  const bool success = record.outcome == Outcome::success;
  // inference-perf credits only a success with its prompt.
  const RequestFigures figures = success ? metrics::figures_of(record) : RequestFigures{.prompt_tokens = 0};
  json.key("request_metrics").object([&] {
    json.key("text").object([&] { json.field("input_tokens", figures.prompt_tokens); });
    for (const MediaKind kind : {MediaKind::image, MediaKind::video, MediaKind::audio})
      write_media(json, record.media, kind);
  });
  write_object_if(success, json.key("response_metrics"), [&] {
    json.field("output_tokens", figures.output_len);
    json.key("server_usage").raw(json::View::parse(bodies.usage).value_or(json::View{}).dump());
    if (info.streaming && info.report.per_request_fields.response_chunks)
      write_list(json, "response_chunks", bodies.chunk_events);
    if (info.streaming) write_stream(json, record, figures.streamed_tokens);
  });
  write_tags(json, record.tags, record.turn);
  if (success && record.turn && info.report.per_request_fields.response) write_output(json, bodies, info.api);
  if (record.retries > 0) {
    json.field("retries_attempted", record.retries);
    json.field("retries_recovered", success);
    if (record.retry_wait > 0s) json.field("retry_wasted_sec", to_seconds(record.retry_wait));
  }
  json.field("input_tokens", figures.prompt_tokens);
}

// Readers take a null error for a success, which a cancelled request is not.
std::optional<RequestError> error_of(const Record& record) {
  if (record.outcome == Outcome::success) return std::nullopt;
  return record.error.value_or(RequestError{"CancelledError", "cut off by the client"});
}

void write_request(json::Writer& json, const Record& record, const RunInfo& info) {
  const PerRequestFields& fields = info.report.per_request_fields;
  static const Bodies no_bodies;
  const Bodies& bodies = record.bodies ? *record.bodies : no_bodies;
  json.field("start_time", to_seconds(record.start));
  json.field("end_time", to_seconds(record.end));
  if (fields.request) json.field("request", bodies.request);
  if (fields.response) json.field("response", bodies.response);
  if (fields.info) json.key("info").object([&] { write_info(json, record, bodies, info); });
  if (fields.computed_metrics && record.outcome == Outcome::success) {
    json.key("computed_metrics").object([&] { write_computed_metrics(json, record, info.report); });
  }
  write_error(json, error_of(record));
  json.field("stage", record.id.stage);
  json.field("index", record.id.index);
  json.field("outcome", name_of(record.outcome));
  json.field("due_time", to_seconds(record.due));
  json.field("sent_time", record.sent ? std::optional{to_seconds(*record.sent)} : std::nullopt);
  if (info.prediction) json.field("predicted", true);
}

}  // namespace

void write_per_request_file(const RunInfo& info, const std::filesystem::path& log,
                            const std::filesystem::path& target) {
  write_objects_file(target, [&](const AddObject& add) {
    read_reported(info, log, [&](const Record& record) {
      add([&](json::Writer& json) { write_request(json, record, info); });
    });
  });
}

}  // namespace inferometer::report
