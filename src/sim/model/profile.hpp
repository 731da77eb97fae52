#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/model/settings.hpp"

namespace inferometer::sim {

constexpr std::int64_t profile_version = 1;
constexpr std::int64_t max_context = std::int64_t{1} << 24U;
constexpr std::int64_t max_slots = 1'000'000;
constexpr std::int64_t max_kv_blocks = 1'000'000'000;
constexpr std::int64_t max_draft_tokens = 64;
constexpr std::int64_t ample_kv_blocks = std::int64_t{1} << 20U;  // For a profile that knows of no limit.

// The load on one replica, in means.
struct Load {
  double prompt_tokens = 1, output_tokens = 1;
  double in_flight = 1;
};

// What a profile was fitted to, and how far it missed each load when that was left out.
struct Evidence {
  std::vector<Load> loads;
  double ttft_error = 0, tpot_error = 0;  // Typical, as the logarithm of a ratio.
};

// A model on some hardware, as the batching scheduler needs it.
struct Profile {
  std::string text;             // That it was parsed from, if it was.
  std::string source;           // Where its figures come from.
  SchedulerSettings scheduler;  // With `batching`.
  std::int64_t max_model_len = 131'072;
  std::optional<Evidence> evidence;  // Absent if nothing checks it.
};

std::vector<std::string_view> shipped_profiles();

// These three throw Error.
Profile load_profile(const std::string& name_or_file);
Profile parse_profile(std::string_view bytes, const std::string& file);
// The one that was asked for, if a sequence so long fits the KV cache. Else the longest that the profile
// allows.
std::int64_t context_length(const Profile& profile, std::optional<std::int64_t> asked);

// Logs where its figures come from, and its limits.
void announce(const Profile& profile);

// For a profile with no roofline, as `sim fit` makes them.
std::string to_yaml(const Profile& profile);

}  // namespace inferometer::sim
