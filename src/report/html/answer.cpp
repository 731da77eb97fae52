#include "report/html/answer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/text.hpp"
#include "report/accuracy/tables.hpp"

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
                ? " within the targets"
                : ", of those not found overloaded or invalid";
  }
  return fmt::format(
      "At {}, the stage that {}{}:", load,
      section.figures.goodput.applies() ? "had the most goodput" : "served the most requests a second",
      among);
}

}  // namespace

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
  const char* whole = section.stage ? "Served, whole stage" : "Served, whole run";
  const std::vector<Tile> tiles{
      {figures.pace.basis == metrics::RateBasis::sustained ? "Served, sustained" : whole,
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

void add_accuracy_section(Document& page, std::span<const Accuracy> phases) {
  if (phases.empty()) return;
  page.section("Accuracy",
               phases.front().is_inline
                   ? "A turn without a reply scores 0."
                   : "A sample without a reply scores 0. These requests count in no other result.");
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
