#include "report/tail/perfetto.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <utility>

#include "json/writer.hpp"
#include "metrics/request_figures.hpp"
#include "report/groupings.hpp"
#include "report/log_export.hpp"

namespace inferometer::report {
namespace {

// Whole ones, since a slice that rounding pushed past its parent's end would be dropped.
std::int64_t in_micros(Duration time) { return std::chrono::floor<std::chrono::microseconds>(time).count(); }

class TraceWriter {
 public:
  explicit TraceWriter(json::Writer& json) : json_{json} {}

  void add(const Record& record) {
    const Duration from = std::min(record.due, record.start);
    const Duration to = std::max(record.end, from);
    take_track(record.tags.upstream.empty() ? record.tags.url : record.tags.upstream, from, to);
    slice(record.outcome == Outcome::success ? "request" : name_of(record.outcome), from, to,
          [&] { write_arguments(record); });
    Duration at = from;
    const auto step = [&](std::string_view name, Duration until) {
      until = std::clamp(until, at, to);
      if (in_micros(until) > in_micros(at)) slice(name, at, until, [] {});
      at = until;
    };
    step("in client", record.start);
    step("earlier attempts", record.start + record.retry_wait);
    if (record.connect) step("connect", at + record.connect->tcp + record.connect->tls.value_or(0s));
    if (record.chunks.empty()) {
      step("wait for reply", to);
      return;
    }
    step("wait for first token", record.chunks.front().at);
    const Duration long_gap = std::max<Duration>(5 * (to - at) / std::ssize(record.chunks), 10ms);
    for (std::size_t i = 1; i < record.chunks.size(); ++i) {
      if (record.chunks[i].at - record.chunks[i - 1].at < long_gap) continue;
      step("decode", record.chunks[i - 1].at);
      step("pause", record.chunks[i].at);
    }
    step("decode", to);
  }

  void add(const GaugeSeries& gauge, const TimeWindow& window) {
    for (std::size_t i = 0; i < gauge.values.size(); ++i) {
      const std::int64_t millis = std::clamp<std::int64_t>(gauge.times_ms[i], -1, max_seconds * 1000);
      if (!window.holds(std::chrono::milliseconds{millis})) continue;
      event("C", gauge.name, server_process, [&] {
        json_.field("ts", millis * 1000);
        json_.key("args").object([&] { json_.field("value", gauge.values[i]); });
      });
    }
  }

  void name_process(std::size_t number, std::string_view name) {
    event("M", "process_name", number, [&] { json_.key("args").object([&] { json_.field("name", name); }); });
  }

  static constexpr std::size_t server_process = 1;

 private:
  struct Replica {
    std::size_t process = 0;
    std::multimap<std::int64_t, std::size_t> tracks;  // By when each becomes free.
  };

  void take_track(const std::string& name, Duration from, Duration to) {
    const bool is_named = replicas_.size() < max_named_parts || replicas_.contains(name);
    const auto [found, is_new] = replicas_.try_emplace(is_named ? name : std::string{other_parts});
    Replica& replica = found->second;
    if (is_new) name_process(replica.process = ++last_number_, name.empty() ? "requests" : found->first);
    process_ = replica.process;
    if (const auto busy = replica.tracks.upper_bound(in_micros(from)); busy != replica.tracks.begin()) {
      track_ = replica.tracks.extract(std::prev(busy)).mapped();
    } else {
      track_ = ++last_number_;
      event("M", "thread_name", process_, [&] {
        json_.field("tid", track_);
        json_.key("args").object([&] { json_.field("name", "slot"); });
      });
    }
    replica.tracks.emplace(in_micros(to), track_);
  }

  void event(std::string_view kind, std::string_view name, std::size_t process, const auto& write_rest) {
    json_.object([&] {
      json_.field("ph", kind);
      json_.field("name", name);
      json_.field("pid", process);
      write_rest();
    });
  }

  void slice(std::string_view name, Duration from, Duration to, const auto& write_rest) {
    event("X", name, process_, [&] {
      json_.field("tid", track_);
      json_.field("ts", in_micros(from));
      json_.field("dur", in_micros(to) - in_micros(from));
      write_rest();
    });
  }

  void write_arguments(const Record& record) {
    const RequestFigures request =
        record.outcome == Outcome::success ? metrics::figures_of(record) : RequestFigures{};
    json_.key("args").object([&] {
      json_.field("stage", record.id.stage);
      json_.field("index", record.id.index);
      for (const auto& [key, count] : {std::pair{"prompt_tokens", request.prompt_tokens},
                                       {"cached_tokens", record.usage.cached_tokens},
                                       {"output_tokens", request.output_tokens}}) {
        if (count) json_.field(key, *count);
      }
      for (const auto& [key, text] : {std::pair{"reply_id", &record.reply_id},
                                      {"request_id", &record.request_id},
                                      {"label", &record.tags.label},
                                      {"adapter", &record.tags.adapter}}) {
        if (!text->empty()) json_.field(key, *text);
      }
      if (record.error) json_.field("error", record.error->type);
    });
  }

  json::Writer& json_;
  std::map<std::string, Replica> replicas_;
  std::size_t last_number_ = server_process;  // Processes and threads are numbered together, as in Linux.
  std::size_t process_ = 0, track_ = 0;       // Of the request in hand.
};

}  // namespace

void write_perfetto_trace(const RunInfo& info, const std::filesystem::path& log,
                          const std::optional<ServerMetrics>& server, std::optional<std::uint32_t> only_stage,
                          const std::filesystem::path& target) {
  write_in_parts(target, [&](OutputFile& file) {
    std::string text;
    json::Writer json{text, json::Writer::Layout::one_line};
    TraceWriter trace{json};
    json.object([&] {
      if (info.prediction) json.key("metadata").object([&] { json.field("predicted", true); });
      json.key("traceEvents").array([&] {
        read_reported(info, log, [&](const Record& record) {
          if (record.id.stage == only_stage.value_or(record.id.stage)) trace.add(record);
          if (text.size() >= block_bytes) file.write(std::exchange(text, {}));
        });
        if (!server) return;
        trace.name_process(TraceWriter::server_process, "server metrics");
        for (const GaugeSeries& gauge : server->gauges)
          trace.add(gauge, info.report.window.value_or(TimeWindow{}));
      });
      json.field("displayTimeUnit", "ms");
    });
    file.write(text);
  });
}

}  // namespace inferometer::report
