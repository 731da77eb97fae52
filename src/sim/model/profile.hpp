#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/model/settings.hpp"

namespace inferometer::sim {

constexpr std::int64_t profile_version = 2;
constexpr std::int64_t max_context = std::int64_t{1} << 24U;
constexpr std::int64_t max_slots = 1'000'000;
constexpr std::int64_t max_kv_blocks = 1'000'000'000;
constexpr std::int64_t max_draft_tokens = 64;
constexpr std::int64_t ample_kv_blocks = std::int64_t{1} << 20U;  // For a profile that knows of no limit.

// What a benchmark's client does, where a table of its results does not say.
struct ClientHabits {
  double length_spread = 0;       // Lengths are uniform within this share of their mean.
  double requests_per_slot = 10;  // In a closed loop, whose first requests start together.
};

// What a profile was fitted to, and how far it missed each load when that was left out.
struct Evidence {
  std::vector<Load> loads;
  double ttft_error = 0, tpot_error = 0;  // The standard deviation to expect, of the logarithm.
};

// A model on some hardware, as the batching scheduler needs it.
struct Profile {
  std::string text;             // That it was parsed from, if it was.
  std::string source;           // Where its figures come from.
  SchedulerSettings scheduler;  // With `batching`.
  std::int64_t max_model_len = 131'072;
  std::string credit;  // Who measured it, and under what licence.
  ClientHabits habits;
  std::optional<Evidence> evidence;  // Absent if nothing checks it.
};

std::vector<std::string_view> shipped_profiles();

// These three throw Error.
Profile load_profile(const std::string& name_or_file);
Profile parse_profile(std::string_view bytes, const std::string& file);
// The one that was asked for, if a sequence so long fits the KV cache. Else the longest that the profile
// allows.
std::int64_t context_length(const Profile& profile, std::optional<std::int64_t> asked);

std::string describe_cache(const CacheSettings& cache);

// Logs where its figures come from, its limits, and whether nothing checks it.
void announce(const Profile& profile);

// For a profile with no roofline, as `sim fit` makes them.
std::string to_yaml(const Profile& profile);

}  // namespace inferometer::sim
