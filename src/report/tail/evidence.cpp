#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "report/tail/tails.hpp"

namespace inferometer::report {
namespace {

using metrics::tail::Basis;
using metrics::tail::Cause;
using metrics::tail::Finding;

constexpr auto cause_titles = name_list(
    "Our own lag", "The client's cap", "Retries", "Replica", "Prompt length", "Output length", "Cache miss",
    "Adapter", "Model", "Route", "Tenant", "Workload", "Another request's long prefill", "Preemptions",
    "The server's queue", "Batch size", "New connection", "Time window");
static_assert(cause_titles.size() == names_of(Cause{}).size());

std::string_view cause_title(Cause cause) { return cause_titles.at(static_cast<std::size_t>(cause)); }

std::string percent_of(double part) {
  return share(static_cast<std::uint64_t>(std::llround(part * 1e6)), 1'000'000);
}

std::string first_few(const auto& items, const auto& describe) {
  constexpr std::size_t most = 3;
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i)
    text += (i > 0 ? ", " : "") + describe(items[i]);
  return items.size() > most ? fmt::format("{} and {} more", text, items.size() - most) : text;
}

std::string spans_text(const Finding& finding) {
  return first_few(finding.spans, [](const metrics::tail::Span& span) {
    return fmt::format("{:.2f} to {:.2f} s", span.from, span.to);
  });
}

// What the requests did, after "80% of the slow ones".
std::string trait_text(const Finding& finding) {
  const std::string amount = rounded_count(finding.amount);
  const std::string delay = time_text(finding.amount);
  const char* which = finding.names.size() > 1 ? "one of those" : "it";
  switch (finding.cause) {
    case Cause::client_lag:
      return fmt::format("lost about {} as this machine sent or read late", delay);
    case Cause::client_cap:
      return fmt::format("waited about {} for a slot under the config's cap", delay);
    case Cause::retries:
      return fmt::format("lost about {} to earlier attempts", delay);
    case Cause::replica:
      return fmt::format("went to {}", which);
    case Cause::prompt_length:
      return fmt::format("had prompts of {} tokens or more", amount);
    case Cause::output_length:
      return fmt::format("had replies of {} tokens or more", amount);
    case Cause::cache_miss:
      return fmt::format("had at most {} of the prompt cached", percent_of(1 - finding.amount));
    case Cause::adapter:
    case Cause::model:
    case Cause::route:
      return fmt::format("used {}", which);
    case Cause::tenant:
    case Cause::workload:
      return fmt::format("belong to {}", which);
    case Cause::long_prefill:
      return fmt::format("met the prefill of {} or more tokens of others' long prompts", amount);
    case Cause::preemption:
      return "stopped in mid-reply just as the server counted a preemption";
    case Cause::queue:
      return fmt::format("arrived behind {} or more other requests", amount);
    case Cause::batch_size:
      return fmt::format("began to decode beside {} or more other requests", amount);
    case Cause::new_connection:
      return finding.basis == Basis::timed ? fmt::format("spent about {} on connecting", delay)
                                           : "opened a connection";
    case Cause::time_window:
      return "were held up then";
  }
  return {};
}

std::string observation(const Finding& finding, metrics::tail::Timing timing) {
  if (finding.of_slow) {
    std::string text =
        fmt::format("{} of the slow ones {}", percent_of(*finding.of_slow), trait_text(finding));
    if (finding.of_others) text += fmt::format(", against {} of the others", percent_of(*finding.of_others));
    if (finding.cause == Cause::preemption)
      return fmt::format("{}; it counted {} in all.", text, rounded_count(finding.amount));
    if (!finding.with || !finding.without) return text + '.';
    return fmt::format("{}. Such requests took {} at the median, and the rest {}.", text,
                       time_text(*finding.with), time_text(*finding.without));
  }
  if (finding.cause == Cause::replica) {
    constexpr auto histograms = name_list("TTFT", "ITL", "ITL", "latency");
    return fmt::format("By the replicas' own metrics, its mean {} was {}, and that of the others {}.",
                       histograms.at(static_cast<std::size_t>(timing)), time_text(finding.with.value_or(0)),
                       time_text(finding.without.value_or(0)));
  }
  return fmt::format("It held {} requests while the slow ones waited, and {} in quiet times.",
                     rounded_count(finding.with.value_or(0)), rounded_count(finding.without.value_or(0)));
}

}  // namespace

std::string time_text(double seconds) {
  return seconds < 10 ? rounded(seconds * in_ms) + " ms" : rounded(seconds) + " s";
}

std::string_view timing_name(metrics::tail::Timing timing) {
  return name_list("TTFT", "TPOT", "Token gap", "Latency").at(static_cast<std::size_t>(timing));
}

std::string title_of(const Finding& finding) {
  const std::string_view title = cause_title(finding.cause);
  if (finding.cause == Cause::time_window) return fmt::format("{} {}", title, spans_text(finding));
  if (finding.names.empty()) return std::string{title};
  return fmt::format("{} {}", title, first_few(finding.names, [](const std::string& name) {
                       return name.empty() ? "(none)" : excerpt(name, 100);
                     }));
}

std::string evidence_of(const Finding& finding, metrics::tail::Timing timing) {
  std::string text = observation(finding, timing);
  if (finding.server_queue && finding.basis != Basis::server_metrics)
    text += fmt::format(" The server reported {} queued meanwhile.", rounded_count(*finding.server_queue));
  if (finding.server_preemptions)
    text += fmt::format(" Its KV cache was full, as {} preemptions show.",
                        rounded_count(*finding.server_preemptions));
  if (!finding.spans.empty() && finding.cause != Cause::time_window)
    text += fmt::format(" When: {}.", spans_text(finding));
  if (!finding.twins.empty()) {
    text += fmt::format(" This run cannot tell it from: {}.",
                        first_few(finding.twins, [](Cause twin) { return lower_case(cause_title(twin)); }));
  }
  return text;
}

}  // namespace inferometer::report
