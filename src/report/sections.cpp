#include "report/sections.hpp"

#include <algorithm>

namespace inferometer::report {

std::optional<double> ClientUse::cores() const {
  if (elapsed_seconds <= 0) return std::nullopt;
  return cpu_seconds / elapsed_seconds;
}

const metrics::Figures* figures_of_stage(const RunSections& sections, std::uint32_t stage) {
  const auto found = std::ranges::find(sections.stages, stage, &Section::stage);
  return found == sections.stages.end() ? nullptr : &found->figures;
}

bool missed_target(const RunSections& sections) {
  if (std::ranges::any_of(sections.accuracy, &metrics::Accuracy::missed_minimum)) return true;
  const auto& search = sections.search;
  if (search) return !search->best || search->outcome == metrics::SearchOutcome::incomplete;
  return !metrics::all_passed(sections.summary.thresholds);
}

}  // namespace inferometer::report
