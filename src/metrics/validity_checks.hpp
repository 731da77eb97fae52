#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "metrics/validity.hpp"

namespace inferometer::metrics {

constexpr std::string_view records_missing_code = "records_missing";
constexpr std::string_view cut_short_code = "cut_short";
constexpr std::string_view few_samples_code = "few_samples";
constexpr std::string_view many_failures_code = "many_failures";

using Finding = std::optional<Reason>;  // Without its code.

// Whether each adapter, label and URL is checked by itself too.
enum class Scope : std::uint8_t { each_part, stage };

// For `help` and the manual, as Markdown. The two conditions follow "if", and one of them may be empty.
struct CheckHelp {
  std::string_view meaning, warning, invalid, remedy;
};

struct Check {
  std::string_view code;
  Finding (*run)(const StageEvidence&);
  CheckHelp help;
  Scope scope = Scope::each_part;
};

// Causes come before their effects.
std::span<const Check> validity_checks();

// Of constrained replies.
Finding constraint_ignored(const StageEvidence& stage);
Finding replies_truncated(const StageEvidence& stage);
Finding replies_unchecked(const StageEvidence& stage);

constexpr std::string_view shard_missing_code = "shard_missing";

// Makes a run's verdict name every lost shard, also one that no stage with records lacks.
void name_lost_shards(const RunInfo& info, Validity& run);

Finding shard_missing(const StageEvidence& stage);
Finding one_shard(const StageEvidence& stage);
Finding clocks_differ(const StageEvidence& stage);

}  // namespace inferometer::metrics
