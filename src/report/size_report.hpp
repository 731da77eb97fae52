#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/plan/fleet.hpp"
#include "report/headline.hpp"
#include "report/layout.hpp"
#include "report/run_folder.hpp"
#include "report/sections.hpp"
#include "sim/model/uncertainty.hpp"

namespace inferometer::report {

constexpr std::string_view size_file = "size.json";
constexpr double most_headroom = 15;

bool has_growing_queue(const RunSections& sections);

struct SizedFleet {
  FleetPlan fleet;  // With the fewest replicas that meet the targets, or else the most that were allowed.
  bool meets_targets = false;
};

struct SizedHour {
  std::uint64_t requests = 0;
  std::optional<std::int64_t> replicas;  // Absent if none were enough.
};

struct Pools {
  std::int64_t prefill = 0, decode = 0;
};

struct Sizing {
  std::vector<SizedFleet> fleets;  // One for each profile, the best first.

  // The rest is of the best.
  RunInfo info;
  RunSections sections;
  std::optional<RunFolder> folder;
  std::optional<std::int64_t> replicas_if_slower;   // With steps at the slow end of the profile's error.
  std::int64_t most_if_slower = 0;                  // That were tried for it.
  std::optional<std::int64_t> replicas_to_keep_up;  // If it is overloaded.
  std::optional<Pools> enough_pools;                // If it misses a target for want of prefill replicas.
  // The share by which the rate of requests may grow. Absent without a rate, and if it is overloaded.
  std::optional<double> headroom;
  std::vector<SizedHour> hours;  // Of a trace.

  const SizedFleet& best() const { return fleets.front(); }
  sim::Uncertainty uncertainty() const;
  bool is_overloaded() const { return has_growing_queue(sections); }
};

// Why a fleet is too small for the load of a run, if it is.
std::optional<std::string> shortfall_of(const RunInfo& info, const RunSections& sections);

// The answer that `size` left in the folder of this run, unless the run is now reported in another way.
std::optional<Sizing> read_sizing(const RunFolder& folder, const RunInfo& info, const RunSections& sections);

Headline headline_of(const Sizing& sizing);
Screen size_screen(const Sizing& sizing, bool colour);
std::string size_json(const Sizing& sizing);
std::string size_text(const Sizing& sizing, bool colour, bool in_full);

}  // namespace inferometer::report
