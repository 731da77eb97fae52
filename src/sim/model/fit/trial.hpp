#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "sim/model/fit/exposure.hpp"
#include "sim/model/fit/point.hpp"
#include "sim/model/fit/times.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::sim {

// The times that best explain some points, for one choice of the engine's limits and the client's habits.
// It replays the points, solves for the times as if the steps would stay the same, and replays again.
class Trial {
 public:
  // `prior` and `points` must outlive it. Without `start`, it begins from the usual times.
  Trial(const TimesPrior& prior, std::span<const Point> points, Profile form, Vector start = {});

  void improve(int rounds);

  double misfit() const { return misfit_; }
  double work() const { return work_; }  // Of its replays so far.
  const Vector& unknowns() const { return best_.unknowns; }
  Profile profile() const { return profile_of(best_.unknowns); }
  // As it would be if every `stride`th point from `first` had not been measured.
  Profile without(std::size_t first, std::size_t stride) const;

 private:
  // A cohort's latencies around the times that were replayed.
  struct Tangent {
    std::size_t point = 0;
    Cohort cohort;
    Vector likenesses;
    Latencies replayed;
    Exposure ttft, tpot;
    double ttft_parts = 0, tpot_parts = 0;  // What the exposures came to, the first with the entry delay.
    double ttft_gain = 1, tpot_gain = 1;    // In an open loop, slower steps also make longer queues.

    double waiting(const StepCost& cost, const EntryDelay& entry) const;
  };
  struct Estimate {
    Vector unknowns;
    std::vector<Tangent> tangents;
  };

  Profile profile_of(const Vector& unknowns) const;
  Estimate replay_at(Vector unknowns);
  // `doubt` multiplies the noise.
  Vector residuals(std::span<const Tangent> tangents, const Vector& unknowns, double doubt = 1) const;
  Vector solve(const Estimate& from, double doubt = 1) const;

  const TimesPrior* prior_;
  std::span<const Point> points_;
  Profile form_;
  bool is_fresh_;
  double work_ = 0;
  Estimate best_;
  double misfit_;
};

}  // namespace inferometer::sim
