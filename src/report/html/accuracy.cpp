#include "report/html/accuracy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "report/accuracy/tables.hpp"

namespace inferometer::report::html {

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
