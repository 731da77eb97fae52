#include "engine/control/request_view.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/error.hpp"

namespace inferometer::engine {
namespace {

using expr::jmespath::Reach;
using json::Value;

// Both are far above any real reply's; a server must not be able to make a breaker slow or large.
constexpr std::size_t max_usage_bytes = std::size_t{16} << 10U;
constexpr std::size_t max_token_times = 1'000'000;

bool is_reached(const std::vector<Reach>& reached, std::initializer_list<std::string_view> member) {
  return std::ranges::any_of(reached, [&](const Reach& reach) {
    const auto [in_path, in_member] = std::ranges::mismatch(reach.path, member);
    return in_member == member.end() || (in_path == reach.path.end() && reach.with_contents);
  });
}

Value seconds(Duration time) { return json::real(to_seconds(time)); }

// Null for a usage that is absent or cannot be shown.
Value usage_of(const Bodies& bodies) {
  if (bodies.usage.size() > max_usage_bytes) return {};
  try {
    return expr::jmespath::from_json(bodies.usage).value_or(Value{});
  } catch (const Error&) {
    return {};
  }
}

Value token_times(const Record& record) {
  std::vector<Value> times;
  for (const Chunk& chunk : record.chunks) {
    if (times.size() + chunk.tokens > max_token_times) return {};
    times.insert(times.end(), chunk.tokens, seconds(chunk.at));
  }
  return json::list(std::move(times));
}

Value first_count(const std::optional<std::int64_t>& preferred, const std::optional<std::int64_t>& other) {
  const auto& count = preferred ? preferred : other;
  return count ? json::integer(*count) : Value{};
}

void add(Value& object, std::string_view key, Value value) {
  if (value.is_set()) object.put(key, std::move(value));
}

Value holding(std::string_view key, Value value) {
  Value object = json::object();
  add(object, key, std::move(value));
  return object;
}

}  // namespace

RequestView::RequestView(const std::vector<Reach>& reached)
    : request_data_{is_reached(reached, {"request_data"})},
      response_data_{is_reached(reached, {"response_data"})},
      error_{is_reached(reached, {"error"})},
      info_{is_reached(reached, {"info"})},
      server_usage_{is_reached(reached, {"info", "response_metrics", "server_usage"})},
      response_chunks_{is_reached(reached, {"info", "response_metrics", "response_chunks"})},
      chunk_times_{is_reached(reached, {"info", "response_metrics", "chunk_times"})},
      token_times_{is_reached(reached, {"info", "response_metrics", "output_token_times"})} {}

Value RequestView::of(const Record& record) const {
  Value request = json::object();
  request.children.reserve(8);
  add(request, "stage_id", json::integer(record.id.stage));
  add(request, "scheduled_time", seconds(record.due));
  add(request, "start_time", seconds(record.start));
  add(request, "end_time", seconds(record.end));
  if (request_data_ && record.bodies) add(request, "request_data", json::text(record.bodies->request));
  if (response_data_ && record.bodies) add(request, "response_data", json::text(record.bodies->response));
  if (info_) add(request, "info", info(record));
  if (error_ && record.error) {
    add(request, "error",
        json::object({{"error_type", json::text(record.error->type)},
                      {"error_msg", json::text(record.error->message)}}));
  }
  return request;
}

Value RequestView::info(const Record& record) const {
  const bool success = record.outcome == Outcome::success;
  // inference-perf credits only a success with its prompt.
  const Value input_tokens =
      success ? first_count(record.usage.prompt_tokens, record.client_prompt_tokens) : json::integer(0);
  Value info = json::object();
  add(info, "request_metrics", holding("text", holding("input_tokens", input_tokens)));
  if (success) add(info, "response_metrics", response_metrics(record));
  if (!record.tags.adapter.empty()) add(info, "lora_adapter", json::text(record.tags.adapter));
  add(info, "input_tokens", input_tokens);
  return info;
}

Value RequestView::response_metrics(const Record& record) const {
  Value metrics = json::object();
  add(metrics, "output_tokens", first_count(record.client_output_tokens, record.usage.completion_tokens));
  if (server_usage_ && record.bodies) add(metrics, "server_usage", usage_of(*record.bodies));
  if (record.chunks.empty()) return metrics;
  if (response_chunks_ && record.bodies) {
    Value& events = metrics.put("response_chunks", json::list());
    for (const std::string& event : record.bodies->chunk_events) events.add(json::text(event));
  }
  if (chunk_times_) {
    std::vector<Value> times;
    for (const Chunk& chunk : record.chunks) {
      if (!chunk.textless) times.push_back(seconds(chunk.at));
    }
    add(metrics, "chunk_times", json::list(std::move(times)));
  }
  if (token_times_) add(metrics, "output_token_times", token_times(record));
  return metrics;
}

}  // namespace inferometer::engine
