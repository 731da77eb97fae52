#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/figures.hpp"
#include "metrics/trend.hpp"
#include "model/run_info.hpp"

namespace inferometer::metrics {

// Whether figures can be trusted. validity_checks.cpp has the codes and their thresholds.
enum class Verdict : std::uint8_t { valid, warning, invalid };
constexpr auto names_of(Verdict /*tag*/) { return name_list("valid", "warning", "invalid"); }

struct Reason {
  Verdict verdict = Verdict::warning;
  std::string message;  // What happened, and what to do.
  std::string_view code;
};

struct Validity {
  std::vector<Reason> reasons;  // The gravest first.

  Verdict verdict() const { return reasons.empty() ? Verdict::valid : reasons.front().verdict; }
  bool has(std::string_view code) const;
};

// All that a stage's verdict rests on. The figures must hold the median.
struct StageEvidence {
  const RunInfo& info;
  const StagePlan& plan;
  const StageResult* result;  // Null if the stage's end, or some of its records, were lost.
  const Figures& figures;
  Trend::Quarters ttft, latency;
  bool is_part = false;  // The figures are of one adapter, label or URL.
};

Validity judge_stage(const StageEvidence& stage);

// By its own figures, and by what the verdict of its stage says of the client and the run.
Validity judge_part(const StageEvidence& part, const Validity& stage);

// Lowers a stage's verdict to that of a part, which `name` opens a sentence about.
void follow_part(Validity& stage, std::string_view name, const Validity& part, std::uint64_t attempts);

// A run's verdict, from those of its stages that have records: each code once, from where it is gravest.
class RunJudge {
 public:
  // In the order of the stages.
  void add(std::uint32_t stage, const Validity& validity);
  Validity verdict(const RunInfo& info, Status status) const;

 private:
  struct Gravest {
    Reason reason;
    std::uint32_t stage = 0;
    std::size_t others = 0;
  };

  std::map<std::string_view, Gravest> by_code_;
  std::size_t stages_ = 0, failing_ = 0;
  bool has_recovered_ = false;  // A stage that did not fail came after one that did.
};

}  // namespace inferometer::metrics
