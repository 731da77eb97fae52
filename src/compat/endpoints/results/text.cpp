#include "compat/endpoints/results/text.hpp"

#include <fmt/core.h>

#include <cmath>
#include <functional>

#include "base/date_text.hpp"
#include "base/text.hpp"
#include "report/console.hpp"

namespace inferometer::compat::endpoints {
namespace {

using Summary = Series::Summary;

constexpr auto headings =
    name_list("TTFT (ms)", "TPOT (ms)", "Latency (ms)", "Input tokens", "Output tokens");
constexpr std::size_t time_columns = 3;

// A column for each of the first series.
class Table {
 public:
  Table(const Tracked& tracked, std::string title, std::size_t columns) : rows{{std::move(title)}} {
    for (std::size_t i = 0; i < columns; ++i) {
      rows.front().emplace_back(headings.at(i));
      summaries_.push_back(tracked.figures[static_cast<Metric>(i)].summary());
    }
  }

  void add(std::string label, const std::function<std::optional<double>(const Summary&)>& value_of) {
    report::Row& row = rows.emplace_back(report::Row{std::move(label)});
    for (std::size_t i = 0; i < summaries_.size(); ++i) {
      const std::optional<double> value = summaries_[i] ? value_of(*summaries_[i]) : std::nullopt;
      row.push_back(report::rounded(value && i < time_columns ? *value / 1e6 : value));
    }
  }

  std::vector<report::Row> rows;

 private:
  std::vector<std::optional<Summary>> summaries_;
};

void add_tables(report::Screen& screen, const Tracked& tracked, bool with_bounds) {
  Table plain{tracked, "", headings.size()};
  Table bounds{tracked, "Early stopping", time_columns};
  plain.add("avg", [](const Summary& series) { return series.stats.mean; });
  plain.add("std dev", [](const Summary& series) { return series.deviation; });
  plain.add("min", [](const Summary& series) { return series.stats.min; });
  for (std::size_t i = Series::grid.size(); i-- > 0;) {
    const double p = Series::grid.at(i);
    plain.add(fmt::format("p{:g}", p), [&](const Summary& series) { return series.stats.percentiles.at(p); });
    if (p < 50) continue;
    bounds.add(fmt::format("p{:g}", p), [&](const Summary& series) {
      return series.bounds.contains(p) ? std::optional{series.bounds.at(p)} : std::nullopt;
    });
  }
  plain.add("max", [](const Summary& series) { return series.stats.max; });
  screen.blank_line();
  screen.table(plain.rows);
  if (!with_bounds) return;
  screen.blank_line();
  screen.table(bounds.rows);
  screen.entry("Bounds",
               R"(the true percentile is below each with 99% confidence; "-" marks too few samples)");
}

// The failures that are listed next are those of all turns.
void add_untracked(report::Screen& screen, const SampleCounts& tracked, const metrics::Figures& all) {
  if (all.requests() <= tracked.issued()) return;
  std::string text = count_of(all.requests() - tracked.issued(), "turn") + " issued after tracking stopped";
  if (const std::uint64_t failed = all.counts[metrics::Count::failures]; failed > tracked.failed)
    text += fmt::format(": {} failed, listed below too", with_commas(failed - tracked.failed));
  screen.entry("Untracked", text);
}

}  // namespace

std::string describe_rates(const Tracked& tracked) {
  const Rates& rates = tracked.rates;
  const auto window = rates.loadgen_window ? rates.loadgen_window : tracked.figures.duration(tracked.start);
  if (!window) return "no request was measured";
  std::string text = fmt::format("{} QPS, {} TPS over {}", report::rounded(rates.queries),
                                 report::rounded(rates.tokens), describe_duration(*window));
  if (rates.loadgen_window) text += ", to the end of the last request issued";
  if (tracked.last_issue) text += ", of turns issued while every place had a conversation";
  if (const std::uint64_t failed = tracked.figures.counts().failed; failed > 0)
    text += fmt::format("; without {}", count_of(failed, "failed request"));
  return text;
}

std::optional<std::string> describe_other_tpot(const Tracked& tracked, const metrics::Figures& own) {
  const auto theirs = tracked.figures[Metric::tpot].summary();
  const auto lengths = tracked.figures[Metric::output_length].summary();
  const auto& ours = own.stats[inferometer::Metric::tpot];
  const auto& served = own.stats[inferometer::Metric::output_tokens];
  const auto differ = [](double one, double other) { return std::abs(one - other) > 0.01 * other; };
  if (!theirs || !lengths || !ours || !served || !differ(theirs->stats.mean / 1e9, ours->mean))
    return std::nullopt;
  std::string cause = "runs to the reply's end, not its last token";
  if (tracked.last_issue) {
    cause = "covers only the tracked turns";
  } else if (differ(lengths->stats.mean, served->mean)) {
    cause = fmt::format("counts {} tokens a reply with the client's tokenizer, and the server {}",
                        report::rounded(lengths->stats.mean), report::rounded(served->mean));
  }
  return fmt::format("mean TPOT is {} ms for MLPerf and {} ms for inferometer: MLPerf {}",
                     report::rounded(theirs->stats.mean / 1e6), report::rounded(ours->mean * 1e3), cause);
}

std::string endpoints_text(const RunInfo& info, const Tracked& tracked, const report::RunSections& sections) {
  const report::Screen console = console_screen(info, sections, false);
  const SampleCounts& counts = tracked.figures.counts();
  report::Screen screen{false};
  screen.entry("Version", "inferometer " + info.version);
  screen.entry("Started", utc_text(info.anchor + tracked.start, "%Y-%m-%d %H:%M:%S UTC"));
  screen.copy_entries(console, {"Model", "Server", "Workload", "Load asked", "Warm-up", "Status"});
  screen.blank_line();
  if (!report::has_only_accuracy(info)) {
    screen.entry(
        "Samples",
        fmt::format("{} issued{}: {} completed, {} failed, {} cancelled", with_commas(counts.issued()),
                    tracked.last_issue ? " while tracking" : "", with_commas(counts.completed),
                    with_commas(counts.failed), with_commas(counts.cancelled)));
    if (tracked.lost_turns > 0)
      screen.entry("", count_of(tracked.lost_turns, "later turn") + " of failed conversations never sent");
    if (tracked.last_issue) add_untracked(screen, counts, sections.summary.figures);
    screen.copy_entries(console, {"Failures"});
    screen.entry("Throughput", describe_rates(tracked));
    if (const auto tpot = describe_other_tpot(tracked, sections.summary.figures)) screen.entry("TPOT", *tpot);
  }
  screen.copy_entries(console, {"Accuracy", "Verdict"});
  if (counts.completed > 0)
    add_tables(screen, tracked, tracked.settings.early_stopping && tracked.is_complete);
  return screen.text();
}

}  // namespace inferometer::compat::endpoints
