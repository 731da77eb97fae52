#include "report/html/answer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/text.hpp"
#include "report/accuracy/tables.hpp"
#include "report/search_report.hpp"

namespace inferometer::report::html {
namespace {

using metrics::Count;
using metrics::Figures;
using metrics::Verdict;
using Style = Screen::Style;

bool is_sound(const Section& stage) {
  return stage.validity.verdict() != Verdict::invalid && !stage.validity.has("overloaded");
}

Tile latency_tile(const char* name, const std::optional<metrics::Stats>& stats) {
  if (!stats) return {name, "-", "", "not measured"};
  return {name, percentile_cell(stats, 50), "ms", fmt::format("p99 {} ms", percentile_cell(stats, 99))};
}

// What a stage is ranked by: a search's choice, then its soundness, its thresholds and its pace.
auto merit_of(const NamedRun& run, const Section& stage) {
  const auto& search = run.sections.search;
  const Figures& figures = stage.figures;
  return std::tuple{search && search->best && search->best->stage == stage.stage, is_sound(stage),
                    metrics::all_passed(stage.thresholds), figures.rate(figures.goodput.good_requests)};
}

std::string caption_of(const NamedRun& run, const Section& section) {
  if (!section.stage) return {};
  const std::string load = load_of(run.info, section);
  if (run.sections.search) return fmt::format("At {}:", load);
  const char* among = "; every stage was overloaded or invalid";
  if (is_sound(section)) {
    among = !section.thresholds.empty() && metrics::all_passed(section.thresholds)
                ? " within the thresholds"
                : ", of those not found overloaded or invalid";
  }
  return fmt::format(
      "At {}, the stage that {}{}:", load,
      section.figures.goodput.applies() ? "had the most goodput" : "served the most requests a second",
      among);
}

Headline trust_in(const Section& summary) {
  if (summary.figures.counts[Count::successes] == 0) return {"Invalid: no request succeeded", Style::bad};
  switch (summary.validity.verdict()) {
    case Verdict::invalid:
      return {"Invalid: do not rely on these figures", Style::bad};
    case Verdict::warning:
      return {"Usable, with " + count_of(summary.validity.reasons.size(), "warning"), Style::warning};
    case Verdict::valid:
      break;
  }
  return {"Valid: no check found a reason to doubt these figures", Style::good};
}

}  // namespace

Headline headline_of(const NamedRun& run) {
  const Section& summary = run.sections.summary;
  Headline headline = trust_in(summary);
  if (const auto& search = run.sections.search) {
    const Style style = search->outcome == metrics::SearchOutcome::found ? Style::good : Style::warning;
    return {search_answer(run.info, run.sections),
            search->best ? std::max(style, headline.style) : Style::bad};
  }
  if (summary.thresholds.empty()) return headline;
  const auto missed = std::ranges::count(summary.thresholds, false, &metrics::TargetResult::passed);
  if (missed == 0) return {"Met every threshold. " + headline.text, headline.style};
  return {fmt::format("Missed {} of {}. {}", missed, count_of(summary.thresholds.size(), "threshold"),
                      headline.text),
          Style::bad};
}

const Section& leading_section(const NamedRun& run) {
  const std::vector<Section>& stages = run.sections.stages;
  if (stages.size() < 2) return run.sections.summary;
  return *std::ranges::max_element(stages, {}, [&](const Section& stage) { return merit_of(run, stage); });
}

void add_headline_figures(Document& page, const NamedRun& run) {
  const Section& section = leading_section(run);
  const Figures& figures = section.figures;
  if (figures.counts[Count::successes] == 0 || (run.sections.search && !run.sections.search->best)) return;
  const std::uint64_t failures = figures.counts[Count::failures];
  const std::string good =
      fmt::format("goodput {} req/s", rounded(figures.rate(figures.goodput.good_requests)));
  const std::vector<Tile> tiles{
      {figures.pace.basis == metrics::RateBasis::sustained ? "Served, sustained" : "Served, whole run",
       rounded(figures.rate(figures.counts[Count::successes])), "req/s",
       figures.goodput.applies() ? good : count_of(figures.counts[Count::successes], "request")},
      {"Output", rounded(figures.rate(figures.total(Metric::output_tokens))), "tok/s",
       fmt::format("prompt {} tok/s", rounded(figures.rate(figures.total(Metric::prompt_tokens))))},
      latency_tile("First token, p50", figures.stats[Metric::ttft]),
      latency_tile("Per token, p50", figures.stats[Metric::tpot]),
      latency_tile("Request, p50", figures.stats[Metric::request_latency]),
      {"Failed", share(failures, figures.attempts()), "",
       fmt::format("{} of {}", with_commas(failures), with_commas(figures.attempts())),
       failures > 0 ? Style::bad : Style::plain}};
  page.tiles(caption_of(run, section), tiles);
}

using metrics::Accuracy;

Headline accuracy_headline(std::span<const Accuracy> phases) {
  if (const auto missed = std::ranges::count_if(phases, &Accuracy::missed_minimum); missed > 0)
    return {"Missed the minimum score on " + count_of(missed, "dataset"), Screen::Style::bad};
  std::uint64_t lost = 0;
  for (const Accuracy& phase : phases) lost += phase.lost();
  if (lost > 0) return {count_of(lost, "accuracy sample") + " got no reply", Screen::Style::bad};
  return {"Every accuracy sample got a reply", Screen::Style::good};
}

void add_accuracy_section(Document& page, std::span<const Accuracy> phases) {
  if (phases.empty()) return;
  page.section("Accuracy", phases.front().is_inline
                               ? "A turn without a reply scores 0."
                               : "A sample without a reply scores 0. These requests are in no other figure.");
  std::vector<Tile> tiles;
  for (const Accuracy& phase : phases) {
    const Scorer scorer = phase.dataset.scorer;
    tiles.push_back({phase.dataset.name, score_text(phase),
                     phase.score() ? fmt::format("of {:g}", best_score(scorer)) : "",
                     fmt::format("{}, {}", phase.scorer_name(), count_of(phase.expected, "sample")),
                     style_of(phase)});
  }
  page.tiles("", tiles);
  for (const Accuracy& phase : phases) {
    Screen screen{false};
    add_accuracy(screen, {&phase, 1});
    page.facts(screen.entries());
  }
}

}  // namespace inferometer::report::html
