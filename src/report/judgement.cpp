#include "report/judgement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/figures_json.hpp"

namespace inferometer::report {

std::vector<std::string> faults_beside_summary(const RunSections& sections) {
  std::vector<std::string> faults;
  for (const metrics::Accuracy& phase : sections.accuracy) {
    if (phase.lost() > 0)
      faults.push_back(fmt::format("Some accuracy samples of {} got no reply.", phase.dataset.name));
  }
  if (sections.search && sections.search->outcome == metrics::SearchOutcome::client_limited)
    faults.emplace_back("This machine gave out before the server did.");
  return faults;
}

void write_judgement(json::Writer& json, const RunSections& sections, const Sizing* sizing) {
  const metrics::Validity& validity = sections.summary.validity;
  std::vector<std::string> reasons = faults_beside_summary(sections);
  json.field("verdict", name_of(reasons.empty() ? validity.verdict() : metrics::Verdict::invalid));
  for (const metrics::Reason& reason : validity.reasons) reasons.push_back(reason.message);
  write_list(json, "reasons", reasons);

  const auto has_minimum = [](const metrics::Accuracy& phase) { return phase.dataset.min_score.has_value(); };
  const bool has_targets = sections.search || sizing != nullptr || !sections.summary.thresholds.empty() ||
                           std::ranges::any_of(sections.accuracy, has_minimum);
  const bool meets_targets = !missed_target(sections) && (sizing == nullptr || sizing->best().meets_targets);
  json.field("meets_targets", has_targets ? std::optional{meets_targets} : std::nullopt);

  std::vector<std::string_view> parts;
  if (sections.sessions) parts.emplace_back("sessions");
  if (!sections.accuracy.empty()) parts.emplace_back("accuracy");
  if (sections.search) parts.emplace_back("search");
  if (sizing != nullptr) parts.emplace_back("size");
  write_list(json, "parts", parts);
}

}  // namespace inferometer::report
