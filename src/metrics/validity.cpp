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

bool is_failing(const Reason& reason) {
  return reason.verdict == Verdict::invalid &&
         (reason.code == many_failures_code || reason.code == few_samples_code);
}

}  // namespace

bool Validity::has(std::string_view code) const {
  return std::ranges::count(reasons, code, &Reason::code) > 0;
}

Validity judge_stage(const StageEvidence& stage) {
  Validity validity;
  for (const auto& [code, check, help, scope] : validity_checks()) {
    if (Finding found = check(stage)) validity.reasons.emplace_back(std::move(*found)).code = code;
  }
  sort_by_gravity(validity);
  return validity;
}

Validity judge_part(const StageEvidence& part, const Validity& stage) {
  Validity validity;
  for (const auto& [code, check, help, scope] : validity_checks()) {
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

void RunJudge::add(std::uint32_t stage, const Validity& validity) {
  ++stages_;
  const bool fails = std::ranges::any_of(validity.reasons, is_failing);
  has_recovered_ = has_recovered_ || (failing_ > 0 && !fails);
  failing_ += fails ? 1 : 0;
  for (const Reason& reason : validity.reasons) {
    const auto [found, is_first] = by_code_.try_emplace(reason.code);
    Gravest& gravest = found->second;
    if (!is_first) ++gravest.others;
    if (is_first || reason.verdict > gravest.reason.verdict) gravest = {reason, stage, gravest.others};
  }
}

Validity RunJudge::verdict(const RunInfo& info, Status status) const {
  if (stages_ == 0) {
    return {{{Verdict::invalid, "No request was recorded, so there are no results. Run again.",
              few_samples_code}}};
  }
  Validity run;
  // A sweep ends in overload on purpose. Failures that began with its lightest stage have another cause.
  const bool excuses = info.saturation_rate && failing_ < stages_ && !has_recovered_;
  for (const Check& check : validity_checks()) {
    const auto found = by_code_.find(check.code);
    if (found == by_code_.end()) continue;
    const auto& [gravest, stage, others] = found->second;
    Reason& reason = run.reasons.emplace_back(gravest);
    if (excuses && is_failing(reason)) reason.verdict = Verdict::warning;
    if (info.load.stages.size() <= 1) continue;
    reason.message = fmt::format("Stage {}{}: {}", stage,
                                 others > 0 ? fmt::format(" (and {} more)", others) : "", reason.message);
  }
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
