#include "report/accuracy/tables.hpp"

#include <fmt/format.h>

#include <vector>

#include "base/text.hpp"
#include "report/accuracy/files.hpp"

namespace inferometer::report {
namespace {

using metrics::Accuracy;
using Style = Screen::Style;

std::string describe_score(const Accuracy& phase) {
  const AccuracyDataset& dataset = phase.dataset;
  std::string samples = count_of(phase.expected, "sample");
  if (phase.expected != dataset.samples()) {
    samples += fmt::format(", this shard's part of {}", with_commas(dataset.samples()));
  } else if (dataset.repeats > 1) {
    samples += fmt::format(" ({} x {})", count_of(dataset.rows, "row"), dataset.repeats);
  }
  if (dataset.scorer == Scorer::external)
    return fmt::format("not scored here: give {} to its evaluator; {}", replies_file, samples);
  return fmt::format("{} by {} over {}", score_text(phase),
                     dataset.scorer == Scorer::rouge ? "rouge1" : phase.scorer_name(), samples);
}

std::string describe_rouge(const Accuracy& phase) {
  std::vector<std::string> others;
  for (std::size_t i = 1; i < scoring::rouge_names.size(); ++i)
    others.push_back(fmt::format("{} {:.2f}", scoring::rouge_names[i], phase.rouge(i)));
  return fmt::format("{}", fmt::join(others, ", "));
}

std::string describe_losses(const Accuracy& phase) {
  constexpr std::size_t most_types = 4;
  std::vector<std::string> causes;
  std::uint64_t other_failures = phase.failed;
  const auto add = [&](std::uint64_t count, std::string_view cause) {
    if (count > 0) causes.push_back(fmt::format("{} {}", with_commas(count), cause));
  };
  for (const auto& [type, count] : phase.error_types) {
    if (causes.size() == most_types) break;
    add(count, "failed with " + type);
    other_failures -= count;
  }
  add(other_failures, "failed otherwise");
  add(phase.cancelled, "cancelled");
  add(phase.not_sent(), "never sent");
  return fmt::format("{} got no reply{}: {}", with_commas(phase.lost()), phase.score() ? " and scored 0" : "",
                     fmt::join(causes, ", "));
}

void add_notes(Screen& screen, const Accuracy& phase) {
  if (phase.dataset.scorer == Scorer::rouge) screen.entry("", describe_rouge(phase));
  if (phase.lost() > 0) screen.entry("", describe_losses(phase), Style::bad);
  const auto note = [&](std::uint64_t count, std::string_view what) {
    if (count == 0) return;
    screen.entry("", fmt::format("{} of {} replies {}", with_commas(count), with_commas(phase.replies), what),
                 Style::warning);
  };
  note(phase.truncated, "were cut off at the token limit");
  note(phase.marks.without_answer, "had no answer in the form that is looked for");
  if (const auto least = phase.dataset.min_score) {
    screen.entry("", fmt::format("{}  score >= {:g}", phase.missed_minimum() ? "FAIL" : "pass", *least),
                 phase.missed_minimum() ? Style::bad : Style::good);
  }
}

}  // namespace

std::string score_text(const Accuracy& phase) {
  if (!phase.score()) return "-";
  return fmt::format("{:.{}f}", *phase.score(), phase.dataset.scorer == Scorer::rouge ? 2 : 4);
}

Style style_of(const Accuracy& phase) {
  return phase.missed_minimum() || phase.lost() > 0 ? Style::bad : Style::plain;
}

void add_accuracy(Screen& screen, std::span<const Accuracy> phases) {
  for (const Accuracy& phase : phases) {
    screen.entry("Accuracy", fmt::format("{}: {}", phase.dataset.name, describe_score(phase)),
                 style_of(phase));
    add_notes(screen, phase);
  }
}

}  // namespace inferometer::report
