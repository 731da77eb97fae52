#include "report/tail/tails.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/date_text.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "metrics/tail/causes.hpp"
#include "report/figures_json.hpp"

namespace inferometer::report {
namespace {

using metrics::tail::SlowRequest;
using metrics::tail::StageTails;
using metrics::tail::Tail;

StageTails weighed(StageTails stage, const std::optional<ServerMetrics>& server) {
  if (server) metrics::tail::add_server_evidence(stage, *server);
  return stage;
}

std::string extent_of(const Tail& tail) {
  if (tail.slow == 0)
    return fmt::format("Median {}, and at most {}.", time_text(tail.median), time_text(tail.max));
  return fmt::format("The slowest {} of {} took {} or more; the median is {}.", with_commas(tail.slow),
                     with_commas(tail.requests), time_text(tail.slow_from), time_text(tail.median));
}

// Returns whether a slow tail was left without a cause.
bool describe_stage(Screen& screen, const StageTails& stage) {
  if (stage.tails.empty()) {
    screen.entry("Tail", fmt::format("No clear cause: {} succeeded, and it takes {} to tell.",
                                     count_of(stage.successes, "request"), metrics::tail::fewest_requests));
    return false;
  }
  const auto is_slow = [](const Tail& tail) { return tail.slow > 0; };
  if (std::ranges::none_of(stage.tails, is_slow)) {
    screen.entry("Tail", "No clear cause, as no group of requests stands out from the rest.",
                 Screen::Style::bold);
  }
  std::vector<std::string> told;
  for (const Tail& tail : stage.tails) {
    const bool has_tail_elsewhere = tail.slow == 0 && std::ranges::any_of(stage.tails, is_slow);
    screen.entry(timing_name(tail.timing), (has_tail_elsewhere ? "No slow tail. " : "") + extent_of(tail));
    if (tail.slow > 0 && tail.findings.empty()) screen.entry("", "No clear cause.", Screen::Style::bold);
    for (const metrics::tail::Finding& finding : tail.findings) {
      const std::string title = title_of(finding);
      const bool is_told = std::ranges::count(told, title) > 0;
      screen.entry("", fmt::format("Cause: {}{}", title, is_told ? ", as above" : ""),
                   Screen::Style::warning);
      if (!is_told) screen.entry("", evidence_of(finding, tail.timing));
      told.push_back(title);
    }
  }
  return std::ranges::any_of(stage.tails, [](const Tail& tail) {
    return tail.slow > 0 &&
           (tail.findings.empty() || tail.findings.front().cause == metrics::tail::Cause::time_window);
  });
}

double spread_of(const StageTails* stage) {
  double spread = 0;
  for (const Tail& tail : stage->tails)
    spread = std::max(spread, tail.median > 0 ? tail.slow_from / tail.median : 0);
  return spread;
}

void write_finding(json::Writer& json, const metrics::tail::Finding& finding, metrics::tail::Timing timing) {
  json.field("cause", name_of(finding.cause));
  json.field("basis", name_of(finding.basis));
  write_list(json, "names", finding.names);
  write_objects(json, "windows", finding.spans, [&](const metrics::tail::Span& span) {
    json.field("from", span.from);
    json.field("to", span.to);
  });
  json.field("share_of_slow", finding.of_slow);
  json.field("share_of_others", finding.of_others);
  json.field("evidence", evidence_of(finding, timing));
}

void write_tail(json::Writer& json, const Tail& tail) {
  json.field("metric", name_of(tail.timing));
  json.field("requests", tail.requests);
  json.field("median", tail.median);
  json.field("slow", tail.slow);
  json.field("slow_from", tail.slow > 0 ? std::optional{tail.slow_from} : std::nullopt);
  write_objects(json, "causes", tail.findings,
                [&](const metrics::tail::Finding& finding) { write_finding(json, finding, tail.timing); });
}

void write_slow_request(json::Writer& json, const RunInfo& info, const SlowRequest& request) {
  const auto text = [&](std::string_view key, const std::string& value) {
    json.field(key, value.empty() ? std::nullopt : std::optional{value});
  };
  json.field("stage", request.id.stage);
  json.field("index", request.id.index);
  json.field("outcome", name_of(request.outcome));
  json.field("start", to_seconds(request.start));
  json.field("start_unix", to_seconds(info.anchor.time_since_epoch()) + to_seconds(request.start));
  json.field("ttft", request.ttft ? std::optional{to_seconds(*request.ttft)} : std::nullopt);
  json.field("request_latency", to_seconds(request.latency));
  json.field("prompt_tokens", request.prompt_tokens);
  json.field("output_tokens", request.output_tokens);
  text("replica", request.replica);
  text("request_id", request.request_id);
  text("reply_id", request.reply_id);
}

// An id is never cut or broken over lines, since people search for it.
std::string slowest_text(const RunInfo& info, std::string_view heading,
                         const std::vector<SlowRequest>& requests, bool colour) {
  if (requests.empty()) return {};
  const std::vector<Row> rows = slowest_table(info, requests, false);
  Screen screen{colour};
  screen.table(rows);
  const std::string table = screen.text();
  const std::vector<std::string_view> lines = items_of(table, '\n');
  std::string text = fmt::format("\n{}\n{}\n", heading, lines.front());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    text += fmt::format("{}\n", lines.at(i + 1));
    std::string names;
    for (const std::string* name : {&requests[i].reply_id, &requests[i].request_id, &requests[i].replica}) {
      if (name->empty()) continue;
      if (!names.empty() && names.size() + name->size() + 4 > screen_width)
        text += "  " + std::exchange(names, {}) + '\n';
      names += "  " + printable(*name);
    }
    if (!names.empty()) text += "  " + names + '\n';
  }
  return text;
}

}  // namespace

Screen describe_tails(const RunInfo& info, const RunTails& tails, const std::optional<ServerMetrics>& server,
                      std::size_t max_stages, bool colour) {
  std::vector<const StageTails*> shown;
  shown.reserve(tails.stages.size());
  for (const StageTails& stage : tails.stages) shown.push_back(&stage);
  std::ranges::stable_sort(shown, std::greater{}, spread_of);
  shown.resize(std::min(shown.size(), max_stages));
  std::ranges::sort(shown, {}, &StageTails::stage);

  Screen screen{colour};
  bool is_unexplained = false;
  for (const StageTails* stage : shown) {
    if (stage != shown.front()) screen.blank_line();
    if (info.load.stages.size() > 1 || stage->failures > 0) {
      const std::string failed =
          stage->failures > 0 ? fmt::format(", besides {} that failed", with_commas(stage->failures)) : "";
      screen.entry(fmt::format("Stage {}", stage->stage), count_of(stage->successes, "request") + failed,
                   Screen::Style::bold);
    }
    is_unexplained = describe_stage(screen, weighed(*stage, server)) || is_unexplained;
  }
  screen.blank_line();
  if (shown.size() < tails.stages.size()) {
    screen.entry("More", fmt::format("These are the {} stages of {} with the longest tails. inferometer "
                                     "explain --stage N shows any other.",
                                     shown.size(), tails.stages.size()));
  }
  if (is_unexplained && !server && !info.prediction)
    screen.entry("Hint",
                 "Run with --metrics.type scrape, to see the server's own queue and preemptions too.");
  screen.entry(
      "Note", "TTFT and latency count from when a request was due. The token gap is each request's longest.");
  return screen;
}

std::vector<Row> slowest_table(const RunInfo& info, const std::vector<SlowRequest>& requests,
                               bool with_names) {
  std::vector<Row> rows(requests.size() + 1);
  const auto add = [&](const char* heading, const std::function<std::string(const SlowRequest&)>& cell) {
    if (std::ranges::all_of(requests, &std::string::empty, cell)) return;
    rows.front().emplace_back(heading);
    for (std::size_t i = 0; i < requests.size(); ++i)
      rows[i + 1].push_back(cell(requests[i]).empty() ? "-" : cell(requests[i]));
  };
  const auto count = [](std::optional<std::int64_t> tokens) {
    return tokens ? rounded_count(static_cast<double>(*tokens)) : "";
  };
  const auto in_millis = [](std::optional<Duration> time) {
    return time ? rounded(to_seconds(*time) * in_ms) : "";
  };
  const bool has_stages = info.load.stages.size() > 1;
  add(has_stages ? "Stage:request" : "Request", [&](const SlowRequest& one) {
    return fmt::format("{}{}{}", has_stages ? fmt::format("{}:", one.id.stage) : "", one.id.index,
                       one.outcome == Outcome::failure ? " failed" : "");
  });
  if (with_names) {
    add("Server's id", &SlowRequest::reply_id);
    add("Id in header", &SlowRequest::request_id);
    add("Replica", &SlowRequest::replica);
  }
  add("Sent (UTC)", [&](const SlowRequest& one) { return utc_text(info.anchor + one.start, "%H:%M:%S"); });
  add("At s", [](const SlowRequest& one) { return fmt::format("{:.2f}", to_seconds(one.start)); });
  add("TTFT ms", [&](const SlowRequest& one) { return in_millis(one.ttft); });
  add("Latency ms", [&](const SlowRequest& one) { return in_millis(one.latency); });
  add("Prompt", [&](const SlowRequest& one) { return count(one.prompt_tokens); });
  add("Output", [&](const SlowRequest& one) { return count(one.output_tokens); });
  return rows;
}

std::string tails_text(const RunInfo& info, const RunTails& tails, const std::optional<ServerMetrics>& server,
                       bool colour) {
  constexpr std::size_t max_stages = 20;
  Screen origin{colour};
  if (info.prediction)
    origin.entry("Predicted", "by a model, and not measured: a real server may have other causes",
                 Screen::Style::warning);
  return origin.narrow_text() + describe_tails(info, tails, server, max_stages, colour).narrow_text() +
         slowest_text(info, "Slowest to the first token, each with its ids:", tails.slowest.by_ttft(),
                      colour) +
         slowest_text(info, "Slowest to the end:", tails.slowest.by_latency(), colour);
}

std::string tails_json(const RunInfo& info, const RunTails& tails,
                       const std::optional<ServerMetrics>& server) {
  return json_object([&](json::Writer& json) {
    json.field("format_version", 1);
    if (info.prediction) json.field("predicted", true);
    write_objects(json, "stages", tails.stages, [&](const StageTails& stage) {
      json.field("stage", stage.stage);
      write_objects(json, "tails", weighed(stage, server).tails,
                    [&](const Tail& tail) { write_tail(json, tail); });
    });
    const auto write_request = [&](const SlowRequest& request) { write_slow_request(json, info, request); };
    write_objects(json, "slowest_by_ttft", tails.slowest.by_ttft(), write_request);
    write_objects(json, "slowest_by_latency", tails.slowest.by_latency(), write_request);
  });
}

}  // namespace inferometer::report
