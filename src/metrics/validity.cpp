#include "metrics/validity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "metrics/validity_checks.hpp"

namespace inferometer::metrics {
namespace {

void sort_by_gravity(Validity& validity) {
  std::ranges::stable_sort(validity.reasons, std::greater{}, &Reason::verdict);
}

// Adds nothing if no stage has the code.
void add_gravest(Validity& run, std::string_view code, std::span<const JudgedStage> stages, bool name_stage) {
  const Reason* gravest = nullptr;
  std::uint32_t where = 0;
  std::size_t others = 0;
  for (const auto& [stage, validity] : stages) {
    const auto found = std::ranges::find(validity->reasons, code, &Reason::code);
    if (found == validity->reasons.end()) continue;
    if (gravest) ++others;
    if (gravest && gravest->verdict >= found->verdict) continue;
    gravest = &*found;
    where = stage;
  }
  if (!gravest) return;
  Reason& reason = run.reasons.emplace_back(*gravest);
  if (!name_stage) return;
  reason.message = fmt::format("Stage {}{}: {}", where,
                               others > 0 ? fmt::format(" (and {} more)", others) : "", reason.message);
}

bool is_failing(const Reason& reason) {
  return reason.verdict == Verdict::invalid &&
         (reason.code == many_failures_code || reason.code == few_samples_code);
}

// A sweep ends in overload on purpose. Failures that began with its lightest stage have another cause.
void excuse_overload(Validity& run, std::span<const JudgedStage> stages) {
  const auto fails = [](const JudgedStage& one) {
    return std::ranges::any_of(one.validity->reasons, is_failing);
  };
  const auto first = std::ranges::find_if(stages, fails);
  if (first == stages.begin() || !std::all_of(first, stages.end(), fails)) return;
  for (Reason& reason : run.reasons) {
    if (is_failing(reason)) reason.verdict = Verdict::warning;
  }
}

}  // namespace

bool Validity::has(std::string_view code) const {
  return std::ranges::count(reasons, code, &Reason::code) > 0;
}

Validity judge_stage(const StageEvidence& stage) {
  Validity validity;
  for (const auto& [code, check, scope] : validity_checks()) {
    if (Finding found = check(stage)) validity.reasons.emplace_back(std::move(*found)).code = code;
  }
  sort_by_gravity(validity);
  return validity;
}

Validity judge_part(const StageEvidence& part, const Validity& stage) {
  Validity validity;
  for (const auto& [code, check, scope] : validity_checks()) {
    const auto shared = std::ranges::find(stage.reasons, code, &Reason::code);
    if (scope == Scope::stage) {
      if (shared != stage.reasons.end()) validity.reasons.push_back(*shared);
    } else if (Finding found = check(part)) {
      validity.reasons.emplace_back(std::move(*found)).code = code;
    }
  }
  sort_by_gravity(validity);
  return validity;
}

void follow_part(Validity& stage, std::string_view name, const Validity& part, std::uint64_t attempts) {
  for (Reason reason : part.reasons) {
    // A rare adapter has few requests by design, and one or two of them prove nothing.
    if (reason.code == few_samples_code && reason.verdict == Verdict::warning) continue;
    if (attempts < 3) reason.verdict = Verdict::warning;
    const auto own = std::ranges::find(stage.reasons, reason.code, &Reason::code);
    if (own != stage.reasons.end() && own->verdict >= reason.verdict) continue;
    if (own != stage.reasons.end()) stage.reasons.erase(own);
    reason.message = fmt::format("{}: {}", name, reason.message);
    stage.reasons.push_back(std::move(reason));
  }
  sort_by_gravity(stage);
}

Validity judge_run(const RunInfo& info, Status status, std::span<const JudgedStage> stages) {
  if (stages.empty()) {
    return {{{Verdict::invalid, "No request was recorded, so there are no figures. Run again.",
              few_samples_code}}};
  }
  Validity run;
  for (const Check& check : validity_checks())
    add_gravest(run, check.code, stages, info.load.stages.size() > 1);
  if (info.saturation_rate) excuse_overload(run, stages);
  const bool explained = std::ranges::any_of(run.reasons, [](const Reason& reason) {
    return reason.code == cut_short_code || reason.code == records_missing_code ||
           reason.code == shard_missing_code;
  });
  if (status != Status::completed && !explained) {
    run.reasons.push_back({Verdict::warning,
                           "The run ended before all of its stages had run. Run again for the rest.",
                           cut_short_code});
  }
  sort_by_gravity(run);
  return run;
}

}  // namespace inferometer::metrics
