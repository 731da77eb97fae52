#include "report/per_request_file.hpp"

#include <fmt/core.h>
#include <simdjson.h>
#include <unistd.h>

#include "core/error.hpp"
#include "core/file.hpp"
#include "metrics/request_figures.hpp"
#include "records/json_writer.hpp"
#include "records/log.hpp"

namespace inferometer::report {
namespace {

using metrics::RequestFigures;
using records::JsonWriter;

constexpr std::size_t block_bytes = std::size_t{256} << 10U;

// Far above any real reply; a false count must not fill the disk with token times.
constexpr std::uint64_t max_token_times = 10'000'000;

void write_server_usage(JsonWriter& json, const Bodies& bodies) {
  thread_local simdjson::dom::parser parser;  // Keeps its buffers between records.
  simdjson::dom::element usage;
  const bool valid = parser.parse(bodies.usage).get(usage) == simdjson::SUCCESS;
  json.key("server_usage").raw(valid ? simdjson::minify(usage) : "null");
}

void write_stream(JsonWriter& json, const Record& record, const Bodies& bodies, std::uint64_t tokens) {
  json.key("response_chunks").array([&] {
    for (const std::string& event : bodies.chunk_events) json.value(event);
  });
  json.key("chunk_times").array([&] {
    for (const Chunk& chunk : record.chunks) json.value(to_seconds(chunk.at));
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

void write_info(JsonWriter& json, const Record& record, const Bodies& bodies, bool streaming) {
  const bool success = record.outcome == Outcome::success;
  // inference-perf credits only a success with its prompt.
  const RequestFigures figures = success ? metrics::figures_of(record) : RequestFigures{.prompt_tokens = 0};
  json.key("request_metrics").object([&] {
    json.key("text").object([&] { json.field("input_tokens", figures.prompt_tokens); });
    for (const char* media : {"image", "video", "audio"}) json.field(media, std::nullopt);
  });
  json.key("response_metrics");
  if (success) {
    json.object([&] {
      json.field("output_tokens", figures.output_len);
      write_server_usage(json, bodies);
      if (streaming) write_stream(json, record, bodies, figures.streamed_tokens);
    });
  } else {
    json.value(std::nullopt);
  }
  json.key("extra_info").raw("{}");
  json.field("lora_adapter", std::nullopt);
  json.field("graph_event_id", std::nullopt);
  json.key("labels").raw("{}");
  json.field("input_tokens", figures.prompt_tokens);
}

void write_error(JsonWriter& json, const Record& record) {
  json.key("error");
  if (record.outcome == Outcome::success) {
    json.value(std::nullopt);
    return;
  }
  // Readers take a null error for a success, which a cancelled request is not.
  const RequestError error = record.error.value_or(RequestError{"CancelledError", "cut off by the client"});
  json.object([&] {
    json.field("error_type", error.type);
    json.field("error_msg", error.message);
  });
}

void write_request(JsonWriter& json, const Record& record, bool streaming) {
  static const Bodies no_bodies;
  const Bodies& bodies = record.bodies ? *record.bodies : no_bodies;
  json.field("start_time", to_seconds(record.start));
  json.field("end_time", to_seconds(record.end));
  json.field("request", bodies.request);
  json.field("response", bodies.response);
  json.key("info").object([&] { write_info(json, record, bodies, streaming); });
  write_error(json, record);
  json.field("stage", record.id.stage);
  json.field("index", record.id.index);
  json.field("outcome", name_of(record.outcome));
  json.field("due_time", to_seconds(record.due));
  json.field("sent_time", record.sent ? std::optional{to_seconds(*record.sent)} : std::nullopt);
}

void convert(const RunInfo& info, const std::filesystem::path& log, OutputFile file) {
  std::string text;
  JsonWriter json{text, JsonWriter::Layout::indented};
  json.array([&] {
    records::read_log(log, [&](const Record& record) {
      json.object([&] { write_request(json, record, info.streaming); });
      if (text.size() < block_bytes) return;
      file.write(text);
      text.clear();
    });
  });
  file.write(text);
}

}  // namespace

void write_per_request_file(const RunInfo& info, const std::filesystem::path& log,
                            const std::filesystem::path& target) {
  const std::filesystem::path partial = fmt::format("{}.{}.partial", target.string(), ::getpid());
  std::error_code code;
  try {
    convert(info, log, OutputFile{partial});
    std::filesystem::rename(partial, target, code);
    if (code)
      throw Error{Diagnostic{.file = target.string(), .problem = "cannot replace: " + code.message()}};
  } catch (const Error&) {
    std::filesystem::remove(partial, code);
    throw;
  }
}

}  // namespace inferometer::report
