#include "cli/report_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "config/shortcuts.hpp"
#include "expr/target.hpp"

namespace inferometer::cli {
namespace {

std::vector<double> parse_percentiles(const std::string& list) {
  std::vector<double> percentiles;
  const std::string ended = list + ',';
  for (const std::string_view item : items_of(ended, ',')) {
    const auto number = parse_number<double>(trim(item).substr(trim(item).starts_with('p') ? 1 : 0));
    if (const bool is_in_range = number >= 0 && number <= 100; !is_in_range) {
      throw Error{fmt::format("\"{}\" is not a number from 0 to 100", excerpt(trim(item), 40)),
                  "write a list such as 50,90,99.9"};
    }
    percentiles.push_back(*number);
  }
  return percentiles;
}

}  // namespace

void ReportFlags::add_to(Options& options) {
  options.add("--percentiles", "LIST", "The percentiles to save, such as 50,90,99.9.",
              [this](const std::string& list) { percentiles_ = parse_percentiles(list); });
  options.add("--slo", "EXPR", "Targets such as 'ttft.p95 < 200ms'; missing one gives exit code 3.",
              targets_);
  options.add("--goodput", "LIST", "Limits on each request, such as ttft=200ms,tpot=20ms.",
              [this](const std::string& list) { goodput_ = list; });
  add_window_to(options);
  options.add_switch("--csv", "Also write per_request_metrics.csv and per_stage_metrics.csv.", csv_);
  options.add("--title", "TEXT", "Name the run.", [this](const std::string& title) { title_ = title; });
  options.add("--label", "KEY=VALUE", "Note a fact with it. May be repeated.",
              [this](const std::string& pair) { labels_.push_back(pair); });
  options.add("--gpus", "N", "Also report throughput per GPU, for N in all.",
              [this](const std::string& count) { gpus_ = flags::parse_whole_number(count, 1, 10'000'000); });
}

void ReportFlags::add_window_to(Options& options) {
  options.add("--from", "TIME", "Leave out requests that ended earlier in the run.",
              [this](const std::string& time) { from_ = flags::parse_time(time); });
  options.add("--to", "TIME", "Leave out requests that ended later in the run.",
              [this](const std::string& time) { to_ = flags::parse_time(time); });
}

void ReportFlags::check() const {
  std::ranges::for_each(targets_, config::check_target);
  std::ranges::for_each(labels_, config::parse_label);
  if (goodput_) config::parse_goodput(*goodput_);
  if (to_ && *to_ <= from_.value_or(0s))
    throw UsageError{"--to must be later than --from", "both count from the start of the run"};
}

void ReportFlags::check_for_search(const ReportPlan& plan) const {
  const auto refuse = [](std::string_view flag) {
    throw UsageError{
        fmt::format("{} cannot be used on a search, which chose and ended its points by its own targets",
                    flag),
        "run the search again, or make a run at one load and report on that"};
  };
  if (has_targets()) refuse("--slo");
  if (from_ || to_) refuse(from_ ? "--from" : "--to");
  const auto is_on_goodput = [](const std::string& target) {
    return row_of(expr::parse_target(target).figure.metric).needs == MetricRow::Needs::goodput_limits;
  };
  if (goodput_ && std::ranges::any_of(plan.thresholds, is_on_goodput)) refuse("--goodput");
}

void ReportFlags::apply(RunInfo& info) const {
  ReportPlan& plan = info.report;
  if (info.load.search) check_for_search(plan);
  if (percentiles_) plan.percentiles = *percentiles_;
  if (has_targets()) plan.thresholds = targets_;
  if (goodput_) {
    plan.goodput = config::parse_goodput(*goodput_);
    plan.header_ttft.reset();
    plan.header_tpot.reset();
  }
  if (from_ || to_) plan.window = TimeWindow{from_.value_or(0s), to_};
  plan.csv = plan.csv || csv_;
  if (title_) plan.title = *title_;
  if (gpus_) plan.gpus = gpus_;
  for (const std::string& pair : labels_) {
    const RunLabel label = config::parse_label(pair);
    std::erase_if(plan.run_labels, [&](const RunLabel& own) { return own.key == label.key; });
    plan.run_labels.push_back(label);
  }
}

Arguments ReportFlags::words() const {
  Arguments all;
  if (percentiles_) all.push_back(fmt::format("--percentiles={}", fmt::join(*percentiles_, ",")));
  for (const std::string& target : targets_) all.push_back("--slo=" + target);
  if (goodput_) all.push_back("--goodput=" + *goodput_);
  if (from_) all.push_back(fmt::format("--from={:.9f}s", to_seconds(*from_)));
  if (to_) all.push_back(fmt::format("--to={:.9f}s", to_seconds(*to_)));
  if (title_) all.push_back("--title=" + *title_);
  for (const std::string& pair : labels_) all.push_back("--label=" + pair);
  if (gpus_) all.push_back(fmt::format("--gpus={}", *gpus_));
  return all;
}

std::optional<std::string> ReportFlags::window_name() const {
  if (!from_ && !to_) return std::nullopt;
  return fmt::format("window-{}s-to-{}", to_seconds(from_.value_or(0s)),
                     to_ ? fmt::format("{}s", to_seconds(*to_)) : "end");
}

}  // namespace inferometer::cli
