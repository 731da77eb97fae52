#include "cli/report_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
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

GoodputLimits parse_limits(std::string_view list) {
  struct Limit {
    std::string_view name;
    std::optional<Duration> GoodputLimits::* value;
  };
  constexpr std::array known{Limit{"ttft", &GoodputLimits::ttft}, Limit{"tpot", &GoodputLimits::tpot},
                             Limit{"itl", &GoodputLimits::itl}, Limit{"ntpot", &GoodputLimits::ntpot},
                             Limit{"request_latency", &GoodputLimits::request_latency}};
  GoodputLimits limits;
  for (const std::string_view item : items_of(list.empty() ? "," : list, ',')) {
    const std::size_t equals = item.find('=');
    const auto* limit = std::ranges::find(known, trim(item.substr(0, equals)), &Limit::name);
    if (limit == known.end() || equals == std::string_view::npos) {
      throw Error{fmt::format("\"{}\" is not a limit", excerpt(item, 40)),
                  "write ttft=200ms,tpot=20ms; the names are ttft, tpot, itl, ntpot and request_latency"};
    }
    limits.*limit->value = flags::parse_time(trim(item.substr(equals + 1)));
  }
  return limits;
}

}  // namespace

void ReportFlags::add_to(Options& options) {
  options.add("--percentiles", "LIST", "The percentiles to save, such as 50,90,99.9",
              [this](const std::string& list) { percentiles_ = parse_percentiles(list); });
  options.add("--slo", "EXPR", "Targets such as 'ttft.p95 < 200ms'; missing one gives exit code 3", targets_);
  options.add("--goodput", "LIST", "Limits on each request, such as ttft=200ms,tpot=20ms",
              [this](const std::string& list) { goodput_ = parse_limits(list); });
  options.add("--from", "TIME", "Leave out requests that ended earlier in the run",
              [this](const std::string& time) { from_ = flags::parse_time(time); });
  options.add("--to", "TIME", "Leave out requests that ended later in the run",
              [this](const std::string& time) { to_ = flags::parse_time(time); });
}

void ReportFlags::check() const {
  try {
    for (const std::string& target : targets_) expr::parse_target(target);
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    throw UsageError{"--slo: " + cause.problem, cause.hint};
  }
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
    plan.goodput = *goodput_;
    plan.header_ttft.reset();
    plan.header_tpot.reset();
  }
  if (from_ || to_) plan.window = TimeWindow{from_.value_or(0s), to_};
}

std::optional<std::string> ReportFlags::window_name() const {
  if (!from_ && !to_) return std::nullopt;
  return fmt::format("window-{}s-to-{}", to_seconds(from_.value_or(0s)),
                     to_ ? fmt::format("{}s", to_seconds(*to_)) : "end");
}

}  // namespace inferometer::cli
