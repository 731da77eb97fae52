#include "report/headline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "report/prediction.hpp"
#include "report/search_report.hpp"

namespace inferometer::report {
namespace {

using Style = Screen::Style;

Headline trust_in(const Section& summary) {
  if (summary.figures.counts[metrics::Count::successes] == 0)
    return {"Invalid: no request succeeded", Style::bad};
  switch (summary.validity.verdict()) {
    case metrics::Verdict::invalid:
      return {"Invalid: do not rely on these results", Style::bad};
    case metrics::Verdict::warning:
      return {"Usable, with " + count_of(summary.validity.reasons.size(), "warning"), Style::warning};
    case metrics::Verdict::valid:
      break;
  }
  return {"Valid: no check found a reason to doubt these results", Style::good};
}

Headline with_targets(const Headline& trust, const RunInfo& info, const Section& summary) {
  const std::vector<metrics::TargetResult>& targets = summary.thresholds;
  if (targets.empty()) return trust;
  const auto missed = std::ranges::count(targets, false, &metrics::TargetResult::passed);
  if (missed == 0 && has_uncertain_target(info, summary))
    return {"Met every target, but uncertain. " + trust.text, std::max(trust.style, Style::warning)};
  if (missed == 0) return {"Met every target. " + trust.text, trust.style};
  return {fmt::format("Missed {} of {}. {}", missed, count_of(targets.size(), "target"), trust.text),
          Style::bad};
}

Headline scores_of(std::span<const metrics::Accuracy> phases) {
  if (const auto missed = std::ranges::count_if(phases, &metrics::Accuracy::missed_minimum); missed > 0)
    return {"Missed the minimum score on " + count_of(missed, "dataset"), Style::bad};
  std::uint64_t lost = 0;
  for (const metrics::Accuracy& phase : phases) lost += phase.lost();
  if (lost > 0) return {count_of(lost, "accuracy sample") + " got no reply", Style::bad};
  return {"Every accuracy sample got a reply", Style::good};
}

Headline with_scores(const Headline& rest, std::span<const metrics::Accuracy> phases) {
  const Headline scores = scores_of(phases);
  return scores.style == Style::bad ? Headline{fmt::format("{}. {}", scores.text, rest.text), scores.style}
                                    : rest;
}

}  // namespace

Headline verdict_of(const RunInfo& info, const RunSections& sections) {
  if (has_only_accuracy(info)) return scores_of(sections.accuracy);
  Headline trust = trust_in(sections.summary);
  if (info.prediction)
    trust.text =
        trust.style == Style::good ? "Predicted, not measured" : "Predicted, not measured. " + trust.text;
  return with_scores(with_targets(trust, info, sections.summary), sections.accuracy);
}

Headline headline_of(const RunInfo& info, const RunSections& sections) {
  const auto& search = sections.search;
  if (!search) return verdict_of(info, sections);
  const bool is_uncertain =
      search->best &&
      has_uncertain_target(info, *std::ranges::find(sections.stages, search->best->stage, &Section::stage));
  const Style style =
      search->outcome == metrics::SearchOutcome::found && !is_uncertain ? Style::good : Style::warning;
  return with_scores({(info.prediction ? "Predicted: " : "") + search_answer(info, sections),
                      search->best ? std::max(style, trust_in(sections.summary).style) : Style::bad},
                     sections.accuracy);
}

}  // namespace inferometer::report
