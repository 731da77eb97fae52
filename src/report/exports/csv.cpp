#include "report/exports/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "metrics/request_figures.hpp"
#include "report/log_export.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;

bool opens_formula(std::string_view text) {
  constexpr auto signs = name_list("=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20");
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return std::ranges::any_of(signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

// Writes a row's cells, or their names: a column is declared in one place. An absent value is an empty cell.
class CsvRow {
 public:
  enum class Kind : std::uint8_t { names, values };

  CsvRow(std::string& out, Kind kind) : out_{out}, kind_{kind} {}

  void text(std::string_view name, std::string_view value) { cell(name, csv_text(value)); }
  void number(std::string_view name, auto value) { cell(name, fmt::format("{}", value)); }
  template <class T>
  void number(std::string_view name, std::optional<T> value) {
    value ? number(name, *value) : cell(name, {});
  }
  void seconds(std::string_view name, std::optional<Nanoseconds> time) {
    cell(name, time ? fmt::format("{:.9f}", time->count() / 1e9) : "");
  }
  void end() { out_ += "\r\n"; }

 private:
  void cell(std::string_view name, std::string_view value) {
    if (!std::exchange(first_, false)) out_ += ',';
    out_ += kind_ == Kind::names ? name : value;
  }

  std::string& out_;
  Kind kind_;
  bool first_ = true;
};

void write_request(CsvRow row, const Record& record) {
  const bool succeeded = record.outcome == Outcome::success;
  const RequestFigures request = succeeded ? metrics::figures_of(record) : RequestFigures{};
  row.number("stage", record.id.stage);
  row.number("index", record.id.index);
  row.text("outcome", name_of(record.outcome));
  row.seconds("due_s", record.due);
  row.seconds("start_s", record.start);
  row.seconds("end_s", record.end);
  row.seconds("ttft_s", request.ttft);
  row.seconds("tpot_s", request.tpot);
  row.seconds("ntpot_s", request.ntpot);
  row.seconds("mean_itl_s", request.mean_itl);
  row.seconds("request_latency_s", request.request_latency);
  row.number("prompt_tokens", request.prompt_tokens);
  row.number("cached_tokens", record.usage.cached_tokens);
  row.number("output_tokens", request.output_tokens);
  row.number("asked_prompt_tokens", record.client_prompt_tokens);
  row.number("asked_output_tokens", record.max_tokens > 0 ? std::optional{record.max_tokens} : std::nullopt);
  row.number("retries", record.retries);
  row.text("finish_reason", record.finish_reason);
  // Later columns go last, so that none moves.
  constexpr std::size_t first_groupings = 3;
  const auto write_tags = [&](std::span<const Grouping> some) {
    for (const Grouping& grouping : some) row.text(grouping.key, record.tags.*grouping.tag);
  };
  write_tags(std::span{groupings}.first(first_groupings));
  row.text("conformance",
           record.constraint && record.constraint->verdict ? name_of(*record.constraint->verdict) : "");
  row.text("error_type", record.error ? record.error->type : "");
  row.text("error_message", record.error ? record.error->message : "");
  for (const MetricRow& metric : appended_rows()) {
    const std::optional<double> value = succeeded ? metric.of(record, request) : std::nullopt;
    is_time(metric.metric)
        ? row.seconds(fmt::format("{}_s", metric.name()), std::optional<Nanoseconds>{value})
        : row.number(metric.name(), value);
  }
  write_tags(std::span{groupings}.subspan(first_groupings));
  row.text("request_id", record.request_id);
  row.text("reply_id", record.reply_id);
  row.end();
}

void write_distribution(CsvRow& row, Metric metric, const ReportPlan& plan, const metrics::Figures& figures) {
  const auto& stats = figures.stats[metric];
  const auto write = [&](std::string_view statistic, double value) {
    row.number(fmt::format("{}_{}{}", name_of(metric), statistic, is_time(metric) ? "_s" : ""),
               stats ? std::optional{value} : std::nullopt);
  };
  row.number(fmt::format("{}_samples", name_of(metric)), figures.samples(metric));
  write("mean", stats ? stats->mean : 0);
  for (const double p : std::set(plan.percentiles.begin(), plan.percentiles.end()))
    write(fmt::format("p{}", p), stats ? stats->percentiles.at(p) : 0);
  write(higher_is_better(metric) ? "min" : "max", stats ? stats->worst(higher_is_better(metric)) : 0);
}

void write_section(CsvRow row, const RunInfo& info, const Section& section) {
  const metrics::Figures& figures = section.figures;
  section.stage ? row.number("stage", *section.stage) : row.text("stage", "all");
  row.text("group", section.part ? groupings[section.part->grouping].key : "");
  row.text("name", section.part ? section.part->name : "");
  row.text("status", name_of(section.status));
  row.text("verdict", name_of(section.validity.verdict()));
  row.number("concurrency",
             section.stage && !section.part ? info.load.stages[*section.stage].concurrency : std::nullopt);
  row.number("requested_rate", section.requested_rate);
  row.number("achieved_rate", figures.achieved_rate());
  row.number("duration_s", figures.windows.all);
  row.number("successes", figures.counts[Count::successes]);
  row.number("failures", figures.counts[Count::failures]);
  row.number("cancelled", figures.counts[Count::cancelled]);
  row.number("good_requests",
             figures.goodput.applies() ? std::optional{figures.goodput.good_requests} : std::nullopt);
  row.number("requests_per_sec", figures.request_rate());
  row.number("input_tokens_per_sec", figures.rate_of(Metric::prompt_tokens));
  row.number("output_tokens_per_sec", figures.rate_of(Metric::output_tokens));
  for (const Metric metric :
       {Metric::ttft, Metric::tpot, Metric::ntpot, Metric::itl, Metric::request_latency})
    write_distribution(row, metric, info.report, figures);
  row.text("rate_basis", name_of(figures.pace.basis));
  for (const MetricRow& metric : appended_rows())
    write_distribution(row, metric.metric, info.report, figures);
  if (info.prediction) row.text("predicted", "true");
  row.end();
}

}  // namespace

std::string csv_text(std::string_view text) {
  if (text.empty()) return {};
  const std::string safe = printable(text);
  std::string cell = "\"";
  for (std::size_t i = 0; i < safe.size(); ++i) {
    // Where the list separator is ";", a spreadsheet starts a cell after one, whatever the quotes say.
    if ((i == 0 || safe[i - 1] == ';') && opens_formula(std::string_view{safe}.substr(i))) cell += '\'';
    cell.append(safe[i] == '"' ? 2 : 1, safe[i]);
  }
  return cell + '"';
}

void write_requests_csv(const RunInfo& info, const std::filesystem::path& log,
                        const std::filesystem::path& target) {
  write_in_parts(target, [&](OutputFile& file) {
    std::string text;
    write_request({text, CsvRow::Kind::names}, {});
    read_reported(info, log, [&](const Record& record) {
      write_request({text, CsvRow::Kind::values}, record);
      if (text.size() >= block_bytes) file.write(std::exchange(text, {}));
    });
    file.write(text);
  });
}

void append_csv_row(std::string& text, const RunInfo& info, const Section& section) {
  write_section({text, CsvRow::Kind::values}, info, section);
}

std::string stages_csv(const RunInfo& info, const RunSections& sections, std::string_view stage_part_rows) {
  std::string text;
  const auto add = [&](const Section& section) { append_csv_row(text, info, section); };
  write_section({text, CsvRow::Kind::names}, info, sections.summary);
  std::ranges::for_each(sections.stages, add);
  add(sections.summary);
  text += stage_part_rows;
  std::ranges::for_each(sections.parts, add);
  return text;
}

}  // namespace inferometer::report
