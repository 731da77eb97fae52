#include "study/size/size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <tuple>
#include <utility>

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "config/targets.hpp"
#include "report/html/page.hpp"
#include "report/prediction.hpp"
#include "run/prediction.hpp"
#include "study/size/trials.hpp"

namespace inferometer::study {
namespace {

constexpr Duration hour = std::chrono::hours{1};

void check_sizable(const Plan& plan, const SizeSettings& settings) {
  if (plan.load.sweep)
    throw Error{"size needs a load of its own, and load.sweep has none", "give --rate N or --trace FILE"};
  const std::vector<expr::Target> targets = metrics::targets_of(plan.report);
  if (targets.empty()) throw UsageError{"size needs a target", "such as --slo 'ttft.p99 < 500ms'"};
  for (const expr::Target& target : targets) {
    if (is_cost(target.figure.metric))
      throw UsageError{fmt::format(R"(more replicas do not help with "{}")", target.text),
                       "leave it out: the answer has the cost"};
    if (const auto needed = config::setting_needed_for(target.figure, plan))
      throw Error{fmt::format(R"("{}" would have no data with any fleet)", target.text), "set " + *needed};
  }
  if (settings.prices.size() > 1 && settings.prices.size() != settings.profiles.size()) {
    throw UsageError{fmt::format("{} do not fit {}", count_of(settings.prices.size(), "price"),
                                 count_of(settings.profiles.size(), "profile")),
                     "give --hourly-price once, or once for each --profile, in their order"};
  }
}

std::vector<FleetPlan> fleets_of(const Plan& plan, const SizeSettings& settings) {
  std::vector<FleetPlan> fleets(std::max<std::size_t>(settings.profiles.size(), 1), *plan.fleet);
  for (std::size_t i = 0; i < fleets.size(); ++i) {
    if (!settings.profiles.empty()) fleets[i].profile = settings.profiles[i];
    if (!settings.prices.empty()) fleets[i].hourly_price = settings.prices[i % settings.prices.size()];
    sim::load_profile(fleets[i].profile);  // So that a bad one costs no time.
  }
  return fleets;
}

// The workload depends on the profile through its context length.
std::unique_ptr<Trials> trials_of(Plan plan, const FleetPlan& fleet, const std::stop_token& stop) {
  sim::Profile profile = sim::load_profile(fleet.profile);
  run::set_fleet(plan, fleet);
  run::assume_fleet(plan, profile);
  return std::make_unique<Trials>(plan, std::move(profile), run::choose_model_text(plan), stop);
}

bool is_better(const report::SizedFleet& one, const report::SizedFleet& other) {
  const auto rank = [](const report::SizedFleet& sized) {
    return std::tuple{!sized.meets_targets, hourly_cost_of(sized.fleet), sized.fleet.replicas};
  };
  return rank(one) < rank(other);
}

// Within 5% of the traffic at which the targets are last met, without a growing queue.
double headroom_of(const Trials& trials, std::int64_t replicas) {
  double passing = 1;
  std::optional<double> failing;
  while (failing ? *failing > 1.05 * passing : passing < 1 + report::most_headroom) {
    const double speed = failing ? std::sqrt(passing * *failing)
                                 : std::min(passing * std::max(passing, 1.4), 1 + report::most_headroom);
    if (trials.passes({.replicas = replicas, .speed = speed, .must_keep_up = true})) {
      passing = speed;
    } else {
      failing = speed;
    }
  }
  return passing - 1;
}

// Each hour by itself, on a fleet that starts empty.
std::vector<report::SizedHour> size_hours(const Trials& trials, std::int64_t replicas, std::int64_t most) {
  const std::unique_ptr<workload::Sequencer> all = trials.workload().start_stage({});
  std::vector<report::SizedHour> hours;
  std::vector<workload::Ticket> tickets;
  double requests_each = 0;
  for (std::optional<workload::Ticket> next = all->next(); next; tickets.clear()) {
    const Duration from = std::ssize(hours) * hour;
    for (; next && *next->due < from + hour; next = all->next())
      *tickets.emplace_back(std::move(*next)).due -= from;
    report::SizedHour& sized = hours.emplace_back(report::SizedHour{tickets.size(), 0});
    if (tickets.empty()) continue;
    if (!next && hours.size() == 1) return {{tickets.size(), replicas}};
    const auto requests = static_cast<double>(tickets.size());
    const std::int64_t guess = requests_each > 0 ? std::llround(requests / requests_each) : replicas;
    sized.replicas = fewest_passing(guess, most, [&](std::int64_t count) {
      return trials.passes({.replicas = count, .tickets = tickets});
    });
    if (sized.replicas) requests_each = requests / static_cast<double>(*sized.replicas);
  }
  return hours;
}

class Saving final : public run::Observer {
 public:
  explicit Saving(report::Sizing& sizing) : sizing_{sizing} {}

  void on_results(const report::SavedRun& results) override {
    sizing_.info = results.info;
    sizing_.sections = results.sections;
    sizing_.folder = results.publisher.folder();
  }

 private:
  report::Sizing& sizing_;
};

// Keeps each further workload from repeating what the first has logged.
class OnlyErrorsLogged {
 public:
  OnlyErrorsLogged() {
    while (level_ < log::Level::error && !log::enabled(level_))
      level_ = static_cast<log::Level>(static_cast<int>(level_) + 1);
    log::set_level(log::Level::error);
  }
  OnlyErrorsLogged(const OnlyErrorsLogged&) = delete;
  OnlyErrorsLogged& operator=(const OnlyErrorsLogged&) = delete;
  ~OnlyErrorsLogged() { log::set_level(level_); }

 private:
  log::Level level_ = log::Level::debug;
};

void add_margins(report::Sizing& sizing, const Trials& trials, std::int64_t most) {
  const LoadPlan& load = trials.plan().load;
  const std::int64_t replicas = sizing.best().fleet.replicas;
  const double slowness = sizing.uncertainty().step;
  log::info("Finding the headroom, and what slower steps or each hour would need");
  // Slower steps can put a target out of any fleet's reach, and each further count would take a whole run.
  sizing.most_if_slower =
      std::min<std::int64_t>(most, std::llround(2 * slowness * static_cast<double>(replicas)));
  sizing.replicas_if_slower = fewest_passing(replicas, sizing.most_if_slower, [&](std::int64_t count) {
    return count >= replicas && trials.passes({.replicas = count, .slowness = slowness});
  });
  if (load.type == LoadType::concurrent || trials.plan().data.sessions) return;
  if (sizing.is_overloaded()) {
    sizing.replicas_to_keep_up = fewest_passing(replicas + 1, most, [&](std::int64_t count) {
      return count > replicas && trials.passes({.replicas = count, .must_keep_up = true});
    });
  } else {
    sizing.headroom = headroom_of(trials, replicas);
  }
  if (load.type == LoadType::trace_replay && load.stages.size() == 1)
    sizing.hours = size_hours(trials, replicas, most);
}

std::optional<std::int64_t> fewest_replicas(const Trials& trials, FleetPlan fleet, std::int64_t most) {
  // No number of decoders makes up for a small prefill pool, which one trial shows.
  if (fleet.prefill_replicas > 0 && !trials.passes({.replicas = most})) return std::nullopt;
  return fewest_passing(fleet.replicas, most, [&](std::int64_t count) {
    fleet.replicas = count;
    const bool passes = trials.passes({.replicas = count});
    log::info(fmt::format("{}: {}", report::describe_fleet(fleet), passes ? "enough" : "too few"));
    return passes;
  });
}

// The smallest prefill pool with which `most` decoders pass, and the fewest decoders that it needs.
std::optional<report::Pools> enough_pools(const Trials& trials, std::int64_t most) {
  const std::int64_t given = trials.plan().fleet->prefill_replicas;
  if (given == 0) return std::nullopt;
  const auto prefill =
      fewest_passing(given + 1, std::max(most, SizeSettings{}.max_replicas), [&](std::int64_t count) {
        return count > given && trials.passes({.replicas = most, .prefill_replicas = count});
      });
  if (!prefill) return std::nullopt;
  const auto decode = fewest_passing(1, most, [&](std::int64_t count) {
    return trials.passes({.replicas = count, .prefill_replicas = prefill});
  });
  return report::Pools{*prefill, decode.value_or(most)};
}

}  // namespace

run::Outcome size_fleet(const Plan& plan, const SizeSettings& settings,
                        const std::function<void(const report::Sizing&)>& present,
                        const std::stop_token& stop) try {
  check_sizable(plan, settings);
  report::Sizing sizing;
  std::unique_ptr<Trials> best_trials;
  for (FleetPlan& fleet : fleets_of(plan, settings)) {
    std::unique_ptr<Trials> trials = trials_of(plan, fleet, stop);
    const auto fewest = fewest_replicas(*trials, fleet, settings.max_replicas);
    fleet.replicas = fewest.value_or(settings.max_replicas);
    const report::SizedFleet sized{fleet, fewest.has_value()};
    const auto place = std::ranges::upper_bound(sizing.fleets, sized, is_better);
    if (place == sizing.fleets.begin()) best_trials = std::move(trials);
    sizing.fleets.insert(place, sized);
  }

  Plan chosen = plan;
  run::set_fleet(chosen, sizing.best().fleet);
  Saving saving{sizing};
  const run::Outcome outcome = [&] {
    const OnlyErrorsLogged quiet;
    return run::execute(std::move(chosen), saving, stop);
  }();
  if (stop.stop_requested()) return run::Outcome::error;
  if (sizing.best().meets_targets) {
    add_margins(sizing, *best_trials, settings.max_replicas);
  } else {
    sizing.enough_pools = enough_pools(*best_trials, settings.max_replicas);
  }
  if (const auto& folder = sizing.folder) {
    replace_file(folder->path(report::size_file), report::size_json(sizing));
    replace_file(folder->path(report::page_file),
                 report::html::run_page(sizing.info, sizing.sections, &sizing));
  }
  present(sizing);
  return outcome == run::Outcome::passed && !sizing.best().meets_targets ? run::Outcome::gate_failed
                                                                         : outcome;
} catch (const Trials::Stopped&) {
  return run::Outcome::error;
}

}  // namespace inferometer::study
