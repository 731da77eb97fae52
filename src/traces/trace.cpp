#include "traces/trace.hpp"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "traces/block_size.hpp"
#include "traces/rows.hpp"

namespace inferometer::workload {
namespace {

class WindowRows final : public TraceRows {
 public:
  // Finds the window now, so that the first request does not wait for that.
  WindowRows(const TracePlan& plan, const TraceRules& rules)
      : plan_{plan},
        findings_{rules.bad_rows},
        rows_{in_time_order(read_trace(input::open_bytes(plan.file), plan, findings_), rules.rows_held,
                            plan.file, findings_)} {
    advance();
    while (row_ && row_->time < plan_.start) advance();
  }

  std::optional<TraceRow> next() override {
    if (!row_ || (plan_.duration && row_->time - plan_.start >= *plan_.duration)) return std::nullopt;
    TraceRow row = std::move(*row_);
    if (plan_.uses_times) row.time = sped_up(row);
    advance();
    return row;
  }

  // Sorting has looked far past the window. If all of that was in order, the rest is taken to be too.
  void check_rest() {
    if (!findings_.in_order || findings_.read_to_end) read_rest();
    findings_.throw_if_bad_rows();
  }

  // Returns the time from the file's first row to its last, if it has any.
  std::optional<Duration> read_rest() {
    while (row_) advance();
    return origin_ ? std::optional{span_} : std::nullopt;
  }

  const Findings& findings() const { return findings_; }

 private:
  void advance() {
    row_ = rows_->next();
    if (!row_) return;
    if (!origin_) origin_ = row_->time;
    span_ = row_->time -= *origin_;
  }

  Duration sped_up(const TraceRow& row) const {
    const long double nanoseconds = static_cast<long double>((row.time - plan_.start).count()) / plan_.speed;
    if (nanoseconds > max_seconds * 1e9) {
      throw Error{Diagnostic{plan_.file, row.line,
                             "this row would be due more than ten years after the first",
                             "check its date, the earliest row's date and load.trace.speed"}};
    }
    return Duration{std::llrint(nanoseconds)};
  }

  const TracePlan& plan_;
  Findings findings_;
  std::unique_ptr<TraceRows> rows_;
  std::optional<TraceRow> row_;
  std::optional<Duration> origin_;
  Duration span_{};
};

std::string describe_window(const TracePlan& plan) {
  std::string text;
  if (plan.start > 0s) text += " from " + describe_duration(plan.start);
  if (plan.duration) text += " for " + describe_duration(*plan.duration);
  return text;
}

[[noreturn]] void refuse_empty_window(const TracePlan& plan, WindowRows& window) {
  const std::optional<Duration> span = window.read_rest();
  if (!span) {
    if (std::optional<Diagnostic> skipped = window.findings().describe_skipped()) {
      skipped->problem = "no request remains: " + skipped->problem;
      throw Error{*skipped};
    }
    if (window.findings().cached_rows + window.findings().other_rows > 0) {
      throw Error{Diagnostic{plan.file, 0,
                             "no request remains: left out " + window.findings().describe_left_out(),
                             "completions, chats, messages, responses and embeddings are replayed"}};
    }
    throw Error{Diagnostic{.file = plan.file,
                           .problem = window.findings().failed_rows > 0
                                          ? "the trace has only failed requests"
                                          : "the trace has a header but no requests"}};
  }
  throw Error{Diagnostic{
      .file = plan.file,
      .problem = fmt::format("the trace has no request in the window{}", describe_window(plan)),
      .hint =
          fmt::format("its last request comes {:g} s after its first; change the trace's start or duration",
                      to_seconds(*span))}};
}

void log_findings(const TracePlan& plan, const Findings& findings, std::optional<std::int64_t> block_size) {
  std::string text = fmt::format("{}: {}", plan.file, findings.detected);
  if (block_size) text += fmt::format(", hash ids for blocks of {}", count_of(*block_size, "token"));
  if (!findings.read_to_end) text += "; it is sorted to well past the window, so the rest was not read";
  log::info(text);
  for (const Diagnostic& warning : findings.warnings()) log::warning(warning);
  if (const std::optional<Diagnostic> skipped = findings.describe_skipped()) log::warning(*skipped);
  if (findings.failed_rows > 0 && !findings.is_generic) {
    log::warning(
        {.file = plan.file,
         .problem =
             fmt::format("left out {} (0 response tokens)", count_of(findings.failed_rows, "failed request")),
         .hint =
             "to send them for one token each, set the trace's format to generic and its time_unit to s"});
  } else if (findings.failed_rows + findings.cached_rows + findings.other_rows > 0) {
    log::warning({.file = plan.file, .problem = "left out " + findings.describe_left_out()});
  }
  if (plan.block_size && !block_size) {
    log::warning({.file = plan.file, .problem = "block_size has no effect, as no row has hash ids"});
  }
}

bool is_pipe(const std::string& file) {
  std::error_code ignored;
  return std::filesystem::is_other(file, ignored);
}

}  // namespace

Trace::Trace(TracePlan plan, TraceRules rules) : plan_{std::move(plan)}, rules_{rules} {
  WindowRows window{plan_, rules_};
  BlockSize blocks{plan_};
  while (const std::optional<TraceRow> row = window.next()) {
    add(*row);
    blocks.include(*row);
    if (rules_.arrival_seed && window.findings().in_whole_seconds) seconds_.include(row->time);
  }
  if (size_ == 0) refuse_empty_window(plan_, window);
  window.check_rest();
  block_size_ = blocks.result();
  left_out_ = window.findings().describe_left_out();
  log_findings(plan_, window.findings(), block_size_);
  if (window.findings().in_whole_seconds) meet_whole_seconds(window.findings().is_generic);
  if (rows_.empty() && is_pipe(plan_.file)) {
    throw Error{Diagnostic{
        .file = plan_.file,
        .problem = fmt::format("a pipe can give at most {} to replay", count_of(rules_.rows_held, "request")),
        .hint = "save the trace to a file, or choose a shorter window"}};
  }
}

void Trace::add(const TraceRow& row) {
  bounds_.include(row.lengths);
  if (!long_gap_ && row.time - last_time_ > std::chrono::days{1})
    long_gap_ = {size_, row.line, row.time - last_time_};
  last_time_ = row.time;
  if (row.content) {
    images_ += static_cast<std::uint64_t>(row.content->images);
    has_text_ = has_text_ || !row.content->text.empty();
    has_requests_ = has_requests_ || row.content->logged;
  }
  ++size_;
  weight_ += row.weight();
  if (weight_ <= rules_.rows_held) {
    rows_.push_back(row);
  } else if (!rows_.empty()) {
    rows_ = std::vector<TraceRow>{};
  }
}

// A public trace keeps its times, so that its results can be compared with those of other tools.
void Trace::meet_whole_seconds(bool is_generic) {
  const std::uint64_t sharing = seconds_.rows_sharing();
  if (sharing == 0 || !rules_.arrival_seed) return;
  log::info(fmt::format(
      "{}: times are whole seconds, so the {} that share one are {}", plan_.file,
      count_of(sharing, "request"),
      is_generic ? "spread over it at random" : "sent in bursts, as this format's times are kept"));
  if (!is_generic) return;
  spread_seed_ = rules_.arrival_seed;
  Spreader spreader{seconds_, *rules_.arrival_seed, plan_.speed};
  for (std::uint64_t row = 1; row < size_; ++row) spreader.next_delay();
  last_time_ += spreader.next_delay();
}

std::unique_ptr<TraceRows> Trace::replay() const {
  std::unique_ptr<TraceRows> rows;
  if (rows_.empty()) {
    rows = std::make_unique<WindowRows>(plan_, rules_);
  } else {
    rows = stream_over<TraceRow>(rows_);
  }
  if (!spread_seed_) return rows;
  return stream_of(
      [rows = std::move(rows), spreader = Spreader{seconds_, *spread_seed_, plan_.speed}]() mutable {
        std::optional<TraceRow> row = rows->next();
        if (row) row->time += spreader.next_delay();
        return row;
      });
}

Duration Trace::time_of(std::uint64_t count) const {
  if (count >= size_) return last_time_;
  const std::unique_ptr<TraceRows> rows = replay();
  Duration time{};
  for (; count > 0; --count) time = rows->next().value_or(TraceRow{}).time;
  return time;
}

void Trace::refuse_long_gap(std::uint64_t count) const {
  if (!long_gap_ || long_gap_->rows_before >= count) return;
  throw Error{Diagnostic{
      plan_.file, long_gap_->line,
      fmt::format("the replay would wait {} for this row, and the limit is one day",
                  count_of(std::chrono::round<std::chrono::hours>(long_gap_->length).count() / 24, "day")),
      "check its time and the unit of times, or choose a part with the trace's start and duration"}};
}

std::string Trace::describe() const {
  const std::string name = std::filesystem::path{plan_.file}.filename().string() + describe_window(plan_);
  return plan_.speed == 1 ? name : fmt::format("{} at {:g}x", name, plan_.speed);
}

}  // namespace inferometer::workload
