#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/studies/index.hpp"
#include "report/studies/reading.hpp"

// What a study's runs come to: a row for each point, the Pareto front, and the best point.
namespace inferometer::report {

constexpr expr::Figure user_speed{.metric = Metric::output_tokens_per_user, .percentile = 50};

enum class Standing : std::uint8_t { valid, warning, pending, invalid, failed };
constexpr auto names_of(Standing /*tag*/) {
  return name_list("valid", "warning", "pending", "invalid", "failed");
}

// A point, or one of its stages.
struct StudyRow {
  std::vector<RunLabel> values, settings;
  std::string folder;
  std::string curve;                  // Rows of one curve differ only in their load.
  std::string workload;               // Only rows of one workload compete.
  std::vector<Reading> readings;      // One for each repeat that measured it.
  std::vector<std::string> failures;  // Of the others.

  // `conclude` sets these.
  Estimates figures;
  std::optional<metrics::Estimate> load;
  Standing standing = Standing::pending;
  std::string remark;                 // Why it is not simply valid.
  std::optional<bool> meets_targets;  // In every repeat.
  bool competes = false;              // It is neither invalid, failed nor overloaded.
  bool on_front = false;

  std::optional<std::uint32_t> stage() const {
    return readings.empty() ? std::nullopt : readings.front().stage;
  }
  std::optional<std::int64_t> gpus() const { return readings.empty() ? std::nullopt : readings.front().gpus; }
  std::optional<metrics::Estimate> figure(const expr::Figure& which) const {
    return find_estimate(figures, which);
  }
  std::optional<metrics::Estimate> for_each_gpu(const expr::Figure& rate) const;
  bool is_predicted() const { return !readings.empty() && readings.front().is_predicted; }
  std::string load_text() const;  // "16 in flight".
  std::string name() const;
};

// Adds rows like `point` for what its runs read: one, or one for each stage.
void add_rows(std::vector<StudyRow>& rows, StudyRow point, const std::vector<Reading>& readings);

// The same for a point of a study, whose keys tell its curve and its workload.
void add_rows(std::vector<StudyRow>& rows, const StudyPoint& point, const std::vector<Reading>& readings);

bool sets_load(std::string_view key);
bool sets_workload(const RunLabel& label);

struct Winner {
  std::string workload;
  std::optional<std::size_t> row;    // Absent if none meets the targets.
  std::optional<std::size_t> rival;  // Of another curve, and behind by no more than the noise.
  bool is_close = false;             // Otherwise it is the noise that is large.
};

struct StudyTable {
  std::vector<StudyRow> rows;
  std::vector<expr::Target> targets;
  std::vector<Winner> winners;  // One for each workload.
  expr::Figure rate;            // Output tokens a second, or requests where there are none.
  bool is_per_gpu = false;      // Every row says how many it had.
  bool ranks_by_cost = false;

  std::optional<metrics::Estimate> throughput(const StudyRow& row) const;
  std::string throughput_unit() const;
  std::size_t count(Standing standing) const;
  bool meets_targets() const;  // At some point.
};

StudyTable conclude(std::vector<StudyRow> rows);

}  // namespace inferometer::report
