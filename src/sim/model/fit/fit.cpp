#include "sim/model/fit/fit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <tuple>
#include <utility>

#include "base/random.hpp"
#include "sim/model/fit/ceiling.hpp"
#include "sim/model/fit/replay.hpp"
#include "sim/model/fit/trial.hpp"

namespace inferometer::sim {
namespace {

// In the units of Replayed::work. Counting work and not time makes a fit the same on any machine.
constexpr double work_for_search = 2.2e9;
constexpr double work_for_polish = 0.8e9;

constexpr double proof_of_limit = 10;  // In the units of Trial::misfit: odds of about 150 to 1.
constexpr int most_starts = 12;

constexpr std::size_t points_in_search = 10;
constexpr std::size_t most_folds = 8;
constexpr std::size_t most_loads_listed = 24;
constexpr std::int64_t usual_token_budget = 8192;

using Change = std::function<void(Profile&)>;

std::vector<Load> loads_of(std::span<const Point> points) {
  std::vector<Load> loads(points.size());
  std::ranges::transform(points, loads.begin(), &Point::load);
  return loads;
}

// Some tables come from engines that were started anew for each load, with just enough slots.
Profile usual_form(std::span<const Point> points, const KnownLimits& known) {
  Profile form;
  SchedulerSettings& settings = form.scheduler;
  const Point& roomiest = *std::ranges::max_element(points, {}, &Point::slots);
  const bool is_fixed =
      std::ranges::all_of(points, [&](const Point& point) { return point.slots == roomiest.slots; });
  for (const Load& load : loads_of(points))
    settings.slots = std::clamp<std::int64_t>(std::llround(load.in_flight), settings.slots, max_slots);
  if (roomiest.slots && (is_fixed || *roomiest.slots > settings.slots)) settings.slots = *roomiest.slots;
  settings.slots = known.slots.value_or(settings.slots);
  settings.cache = {.blocks = known.kv_blocks.value_or(ample_kv_blocks),
                    .block_size = known.block_size,
                    .keeps_prefixes = known.keeps_prefixes.value_or(false)};
  const auto budget = std::ranges::max_element(points, {}, &Point::token_budget)->token_budget;
  settings.batching =
      Batching{.token_budget = known.token_budget.value_or(budget.value_or(usual_token_budget)),
               .lookahead = true,
               .reserves_output = known.reserves_output};
  if (const auto said =
          std::ranges::find_if(points, [](const Point& point) { return point.length_spread.has_value(); });
      said != points.end())
    form.habits.length_spread = *said->length_spread;
  if (const auto said = std::ranges::find_if(
          points, [](const Point& point) { return point.requests_per_slot.has_value(); });
      said != points.end())
    form.habits.requests_per_slot = *said->requests_per_slot;
  return form;
}

auto key_of(const Profile& form) {
  const Batching& batching = *form.scheduler.batching;
  return std::tuple{form.scheduler.slots,         form.scheduler.cache.blocks, batching.token_budget,
                    batching.lookahead,           batching.prompts_a_step,     form.habits.length_spread,
                    form.habits.requests_per_slot};
}

// Tries other values for each setting that nobody gave, one at a time, and keeps those that explain more.
class FormSearch {
 public:
  FormSearch(const TimesPrior& prior, std::span<const Point> points, const KnownLimits& known, Profile usual)
      : prior_{prior},
        points_{points},
        known_{known},
        usual_{std::move(usual)},
        best_{prior, points, usual_} {
    best_.improve(4);
    work_ = best_.work();
  }

  Trial run(const std::optional<Ceiling>& ceiling) {
    const auto any = [&](auto lacks) { return std::ranges::any_of(points_, lacks); };
    const bool lacks_budget =
        !known_.token_budget && any([](const Point& point) { return !point.token_budget; });
    const bool lacks_spread =
        any([](const Point& point) { return point.recorded.empty() && !point.length_spread; });
    const bool lacks_length = any(&Point::lacks_run_length);
    const bool is_table = any([](const Point& point) { return point.recorded.empty(); });
    if (any([](const Point& point) { return !point.recorded.empty() && !point.is_open_loop(); }))
      try_other_starts();
    for (double before = 0; before != score(best_);) {
      before = score(best_);
      if (ceiling) try_memory(*ceiling);
      if (ceiling) try_slots(*ceiling);
      if (lacks_budget && is_table) try_prompt_limits();
      if (lacks_length) try_run_lengths();
      if (lacks_budget) try_budgets(!is_table);
      if (lacks_spread) {
        for (const double spread : {0.0, 0.1, 0.5})
          attempt([&](Profile& form) { form.habits.length_spread = spread; });
      }
      attempt(
          [](Profile& form) { form.scheduler.batching->lookahead = !form.scheduler.batching->lookahead; });
    }
    drop_needless_limits();
    return best_;
  }

 private:
  // An unusual setting has to explain enough to be believed.
  double score(const Trial& trial) const {
    const Profile form = trial.profile();
    const SchedulerSettings& settings = form.scheduler;
    const Batching& batching = *settings.batching;
    const auto if_so = [](bool is_unusual, double cost) { return is_unusual ? cost : 0; };
    return trial.misfit() + if_so(settings.slots != usual_.scheduler.slots, 4) +
           if_so(settings.cache.blocks != usual_.scheduler.cache.blocks, 3) +
           if_so(batching.token_budget != usual_.scheduler.batching->token_budget, 4) +
           if_so(batching.prompts_a_step.has_value(), 1) + if_so(!batching.lookahead, 1) +
           if_so(form.habits.length_spread != usual_.habits.length_spread, 2) +
           if_so(form.habits.requests_per_slot != usual_.habits.requests_per_slot, 2);
  }

  // Times that made up for a very wrong setting are no place to start from, so some attempts start afresh.
  void attempt(const Change& change, bool afresh = false) {
    Profile form = best_.profile();
    tried_.insert(key_of(form));
    change(form);
    const CacheSettings& cache = form.scheduler.cache;
    const auto fits = [&](const Point& point) {
      return cache.blocks_for(most_tokens_of(point, form.habits)) <= cache.blocks;
    };
    if (work_ > work_for_search || !tried_.insert(key_of(form)).second || !std::ranges::all_of(points_, fits))
      return;
    Trial trial{prior_, points_, std::move(form), afresh ? Vector{} : best_.unknowns()};
    trial.improve(afresh ? 2 : 1);
    if (trial.misfit() < 1.5 * best_.misfit() + 10) trial.improve(2);
    work_ += trial.work();
    if (score(trial) < score(best_)) best_ = std::move(trial);
  }

  // In a closed loop, a millisecond decides which requests share a step, so the first answer may be a poor
  // one, on which any change of a setting would seem to improve.
  void try_other_starts() {
    Rng rng{1};
    for (int i = 0; i < most_starts && work_ < work_for_search / 3; ++i) {
      Vector start(prior_.size());
      for (double& unknown : start) unknown = 2 * rng.uniform() - 1;
      Trial trial{prior_, points_, usual_, std::move(start)};
      trial.improve(5);
      work_ += trial.work();
      if (trial.misfit() < best_.misfit()) best_ = std::move(trial);
    }
  }

  // A limit may have won only by leading to better times. It stays if those times clearly need it.
  void drop_needless_limits() {
    const auto drop = [&](const Change& change) {
      Profile form = best_.profile();
      change(form);
      if (key_of(form) == key_of(best_.profile())) return;
      Trial trial{prior_, points_, std::move(form), best_.unknowns()};
      trial.improve(3);
      if (trial.misfit() < best_.misfit() + proof_of_limit) best_ = std::move(trial);
    };
    drop([&](Profile& form) { form.scheduler.cache = usual_.scheduler.cache; });
    drop([&](Profile& form) { form.scheduler.slots = usual_.scheduler.slots; });
  }

  // Other settings may have been chosen only to explain the queue, so these two put them back.
  void try_memory(const Ceiling& ceiling) {
    if (known_.kv_blocks) return;
    const auto try_blocks = [&](double blocks, bool afresh) {
      attempt(
          [&](Profile& form) {
            if (afresh) form = usual_;
            form.scheduler.cache.blocks = std::clamp<std::int64_t>(std::llround(blocks), 1, max_kv_blocks);
          },
          afresh);
    };
    const double tokens = known_.reserves_output ? ceiling.reserved_tokens : ceiling.tokens;
    for (const double share : {1.0, 1.1})
      try_blocks(share * tokens / static_cast<double>(known_.block_size), true);
    if (best_.profile().scheduler.cache.blocks == ample_kv_blocks) return;
    for (const double step : {1.06, 1.03}) {
      const auto blocks = static_cast<double>(best_.profile().scheduler.cache.blocks);
      try_blocks(blocks * step, false);
      try_blocks(blocks / step, false);
    }
  }

  void try_slots(const Ceiling& ceiling) {
    if (known_.slots ||
        std::ranges::any_of(points_, [](const Point& point) { return point.slots.has_value(); }))
      return;
    const double seen = std::max(ceiling.sequences, 1.0);
    for (const double slots : {std::exp2(std::round(std::log2(seen))), seen}) {
      if (slots < 0.9 * seen) continue;
      attempt(
          [&](Profile& form) {
            form = usual_;
            form.scheduler.slots = std::min<std::int64_t>(std::llround(slots), max_slots);
          },
          true);
    }
  }

  // The first wave of a short run queues too, so a run's length may explain what was laid to a limit.
  void try_run_lengths() {
    for (const bool keeps_limits : {false, true}) {
      for (const double count : {1, 10, 3, 5}) {
        attempt(
            [&](Profile& form) {
              form.habits.requests_per_slot = count;
              if (keeps_limits) return;
              form.scheduler.slots = usual_.scheduler.slots;
              form.scheduler.cache = usual_.scheduler.cache;
            },
            true);
      }
    }
  }

  // Benchmarks often set the budget to about one prompt, whatever its length.
  void try_prompt_limits() {
    for (const std::int64_t prompts : {1, 2}) {
      for (const bool lookahead : {true, false}) {
        attempt(
            [&](Profile& form) {
              Batching& batching = *form.scheduler.batching;
              batching.prompts_a_step = prompts;
              batching.token_budget = usual_token_budget;
              batching.lookahead = lookahead;
            },
            true);
      }
    }
  }

  void try_budgets(bool afresh) {
    for (const std::int64_t budget : {2048, 8192, 4096, 16'384, 1024, 512}) {
      attempt(
          [&](Profile& form) {
            form.scheduler.batching->token_budget = budget;
            form.scheduler.batching->prompts_a_step.reset();
          },
          afresh);
    }
  }

  const TimesPrior& prior_;
  std::span<const Point> points_;
  const KnownLimits& known_;
  Profile usual_;
  Trial best_;
  double work_ = 0;
  std::set<decltype(key_of(Profile{}))> tried_;
};

// The deviation to expect. A few checks say little, so they are pooled with what fits usually come to.
class ErrorPool {
 public:
  explicit ErrorPool(double usual) : usual_{usual} {}

  void add(std::optional<double> predicted, std::optional<double> measured, double gain) {
    if (predicted && measured) misses_.push_back(std::abs(std::log(*predicted / *measured)) / gain);
  }

  double deviation() {
    constexpr double weight_of_usual = 10;
    if (misses_.empty()) return 5 * usual_;
    // Leaving out the only point at some corner misses by more than anything between the points will.
    std::ranges::sort(misses_);
    const double most = 3 * std::max(misses_[misses_.size() / 2], usual_);
    double sum = weight_of_usual * usual_;
    for (const double miss : misses_) sum += std::min(miss, most);
    return sum / (weight_of_usual + static_cast<double>(misses_.size()));
  }

 private:
  double usual_;
  Vector misses_;
};

// Those at the ends of each range, and others spread between them.
std::vector<Load> loads_to_list(std::span<const Point> points) {
  const std::vector<Load> all = loads_of(points);
  const std::vector<std::size_t> spread = spread_over(all, most_loads_listed);
  std::set<std::size_t> chosen{spread.begin(), spread.end()};
  const auto add_ends = [&](auto projection) {
    const auto [least, most] = std::ranges::minmax_element(all, {}, projection);
    chosen.insert(
        {static_cast<std::size_t>(least - all.begin()), static_cast<std::size_t>(most - all.begin())});
  };
  for (const auto member : {&Load::prompt_tokens, &Load::output_tokens, &Load::in_flight}) add_ends(member);
  add_ends(tokens_held);
  add_ends(prompt_tokens_a_step);
  std::vector<Load> loads;
  loads.reserve(chosen.size());
  for (const std::size_t index : chosen) loads.push_back(all[index]);
  return loads;
}

Fit check(const Trial& trial, std::span<const Point> points, std::span<const Point> held_out) {
  Fit result{trial.profile()};
  ErrorPool ttft{0.09};
  ErrorPool tpot{0.023};
  const auto add_check = [&](const Point& point, const Profile& profile) {
    const Latencies mean = replay(point, profile).mean;
    const Gains gains = gains_at(profile, operating_point(point, point.load().in_flight, point.measured));
    ttft.add(mean.ttft, point.measured.ttft, gains.ttft);
    tpot.add(mean.tpot, point.measured.tpot, gains.tpot);
    result.checks.push_back(mean);
  };
  if (points.size() >= 3) {
    std::vector<Profile> folds;
    const std::size_t count = std::min(points.size(), most_folds);
    folds.reserve(count);
    for (std::size_t fold = 0; fold < count; ++fold) folds.push_back(trial.without(fold, count));
    for (std::size_t i = 0; i < points.size(); ++i) add_check(points[i], folds[i % count]);
  } else {
    result.checks.resize(points.size());
    if (held_out.empty()) return result;
  }
  for (const Point& point : held_out) add_check(point, result.profile);
  result.profile.evidence = Evidence{loads_to_list(points), ttft.deviation(), tpot.deviation()};
  return result;
}

}  // namespace

OperatingPoint operating_point(const Point& point, double in_flight, const Latencies& mean) {
  return {point.prompt_tokens,   point.output_tokens,   in_flight,
          mean.ttft.value_or(0), mean.tpot.value_or(0), point.is_open_loop()};
}

Fit fit(std::span<const Point> points, std::span<const Point> held_out, const KnownLimits& known) {
  const TimesPrior prior{points};
  const std::optional<Ceiling> ceiling = find_ceiling(points);
  std::vector<std::size_t> chosen = spread_over(loads_of(points), points_in_search);
  if (ceiling && std::ranges::count(chosen, ceiling->point) == 0) chosen.push_back(ceiling->point);
  std::vector<Point> few;
  few.reserve(chosen.size());
  for (const std::size_t index : chosen) few.push_back(points[index]);
  const Trial found = FormSearch{prior, few, known, usual_form(points, known)}.run(ceiling);

  Trial trial{prior, points, found.profile(), found.unknowns()};
  trial.improve(static_cast<int>(std::clamp(work_for_polish / trial.work(), 1.0, 5.0)));
  return check(trial, points, held_out);
}

}  // namespace inferometer::sim
