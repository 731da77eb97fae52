#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "json/writer.hpp"
#include "model/prediction.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"
#include "sim/model/uncertainty.hpp"

// What reports say of a predicted run: that it is one, and how far off it may be.
namespace inferometer::report {

sim::Profile profile_of(const Prediction& prediction);

// "3 replicas of h100.yaml, round robin".
std::string describe_fleet(const FleetPlan& fleet);

// The tail comes from there, so that is where a profile must hold. `attempts` are an even sample of
// `requests`, in order of start. Absent for fewer than two.
std::optional<Stretch> busiest_stretch(std::span<const metrics::Attempt> attempts, std::uint64_t requests);

sim::Uncertainty uncertainty_of(const sim::Profile& profile, const RunInfo& info, const Section& section);

// Where nine measurements in ten would put a figure that was predicted as `value`.
sim::Interval likely_range(const sim::Uncertainty& uncertainty, const expr::Figure& figure, double value);

// Whether it is met, but would not be at the far end of that range.
bool is_uncertain(const sim::Uncertainty& uncertainty, const metrics::TargetResult& result);

// Whether any of its targets is.
bool has_uncertain_target(const RunInfo& info, const Section& section);

// Each of these two does nothing for a run that was measured.
void add_prediction(Screen& screen, const RunInfo& info, const Section& section);
void write_prediction(json::Writer& json, const RunInfo& info, const Section& section);

}  // namespace inferometer::report
