#include "study/fit/calibrate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <limits>
#include <span>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "metrics/search.hpp"
#include "remote/discovery.hpp"
#include "run/passing_observer.hpp"
#include "run/sender.hpp"
#include "wire/request_head.hpp"

namespace inferometer::study {
namespace {

// Lengths as multiples of the usual ones, and concurrency as a power of the highest.
struct Probe {
  double prompt, output, crowd;
};

// Short and long prompts alone; then batches that are light, full of prompts, or full of context. The last
// two lie between the others, and are held out.
constexpr auto probes = std::to_array<Probe>({{0.125, 0.25, 0},
                                              {4, 0.125, 0},
                                              {1, 1, 0.25},
                                              {0.25, 2, 0.5},
                                              {4, 0.5, 0.5},
                                              {1, 1, 0.75},
                                              {2, 4, 0.75},
                                              {0.125, 1, 1},
                                              {2, 1, 0.375},
                                              {0.5, 1.5, 0.625}});
constexpr std::size_t probes_held_out = 2;

constexpr double share_sending = 0.65;  // Of a load's time. The rest is for its last replies.
constexpr std::size_t fewest_replies = 2;

double middle_of(const Distribution& lengths) {
  return static_cast<double>(smallest(lengths) + largest(lengths)) / 2;
}

// Lengths vary, as real ones do; equal ones would keep the requests in step.
Distribution varied(double mean) {
  return {.type = Distribution::Type::uniform,
          .min = std::max<std::int64_t>(std::llround(mean / 2), 2),
          .max = std::max<std::int64_t>(std::llround(mean * 1.5), 4)};
}

// About how long a request would take, from the loads so far. More at once is trusted to give four times the
// output.
double expected_latency(const sim::Load& load, const std::vector<sim::Point>& seen) {
  double prompt_speed = 0;
  double output_speed = 0;
  double step = std::numeric_limits<double>::max();
  for (const sim::Point& point : seen) {
    prompt_speed = std::max(
        {prompt_speed, point.prompt_tokens / *point.measured.ttft, point.prompt_tokens * *point.throughput});
    output_speed = std::max(output_speed, point.output_tokens * *point.throughput);
    step = std::min(step, point.measured.tpot.value_or(0));
  }
  return load.in_flight * load.prompt_tokens / prompt_speed +
         load.output_tokens * std::max(step, load.in_flight / (4 * output_speed));
}

// The plan of one probe, made smaller until it fits the model's context and its share of the time.
Plan plan_of_probe(const Plan& plan, std::uint32_t number, const std::vector<sim::Point>& seen) {
  const Probe& probe = probes.at(number);
  const StagePlan& whole = plan.load.stages.front();
  const double seconds = share_sending * to_seconds(*whole.duration) / probes.size();
  sim::Load load{probe.prompt * middle_of(*plan.data.input_length),
                 probe.output * middle_of(*plan.data.output_length),
                 std::round(std::pow(static_cast<double>(*whole.concurrency), probe.crowd))};
  const auto shorten = [&](double factor) {
    load.prompt_tokens *= factor;
    load.output_tokens *= factor;
  };
  // A chat template adds to the prompt.
  const double room = 0.9 * static_cast<double>(plan.server.max_model_len.value_or(sim::max_context));
  shorten(std::min(room / (1.5 * (load.prompt_tokens + load.output_tokens)), 1.0));
  for (int cuts = 0; !seen.empty() && cuts < 12 && expected_latency(load, seen) > seconds / 2; ++cuts) {
    if (cuts % 2 == 0 && load.output_tokens > 16) {
      shorten(0.7);
    } else if (load.in_flight > 2) {
      load.in_flight = std::ceil(load.in_flight * 0.7);
    } else {
      load.prompt_tokens *= 0.7;
    }
  }
  Plan own = run::with_fresh_prompts(plan, metrics::seed_of_point(plan.seed, number));
  own.load.stages = {{.concurrency = std::llround(load.in_flight),
                      .duration = from_seconds(seconds),
                      .input_length = varied(std::max(load.prompt_tokens, 16.0)),
                      .output_length = varied(std::max(load.output_tokens, 4.0))}};
  own.data.input_length = own.load.stages.front().input_length;
  own.data.output_length = own.load.stages.front().output_length;
  // Requests that all arrive at once would measure the server's front end.
  own.load.ramp_up = from_seconds(seconds / 4);
  if (number > 0) own.load.warmup.reset();
  return own;
}

void check_calibration(const Plan& plan) {
  const LoadPlan& load = plan.load;
  if (load.type != LoadType::concurrent || load.stages.size() != 1 || !load.stages.front().duration ||
      load.stages.front().num_requests || load.max_in_flight || plan.accuracy) {
    throw UsageError{
        "calibrate chooses the loads itself, so it takes no --rate, --requests, --trace, stages, cap or "
        "accuracy",
        "--concurrency sets the highest, and --duration the time for them all"};
  }
  if (!plan.data.input_length || !plan.data.output_length || plan.data.trace || plan.data.sessions ||
      (plan.data.type != DataType::random && plan.data.type != DataType::synthetic)) {
    throw UsageError{"calibrate chooses the prompts itself, so it takes no --dataset or other data.type",
                     "--input-len and --output-len set the usual lengths"};
  }
  if (!plan.api.streaming) throw UsageError{"calibrate needs the times of tokens", "leave api.streaming on"};
  if (!plan.server.other_urls.empty()) throw UsageError{"a profile is of one replica", "give one --url"};
  if (!plan.storage.folder) throw UsageError{"calibrate needs a folder for the profile", "give --out"};
}

void add_shown_limits(const Plan& plan, sim::KnownLimits& known) {
  if (!plan.server.discover) return;
  const remote::EngineLimits shown = remote::engine_limits(plan.server, wire::request_headers(plan));
  if (shown.engines > 1 || (plan.server.identity && plan.server.identity->is_routed)) {
    log::warning(
        {.problem =
             "a router or several engines answer at this address, and the profile will treat them as one",
         .hint = "calibrate on one replica's own address"});
    return;
  }
  fill_in_limits(shown, known);
}

// Passes on all but the results, in whose place comes the fit's account.
class Calibration final : public run::PassingObserver {
 public:
  Calibration(run::Observer& shown, FitSettings settings)
      : PassingObserver{shown}, settings_{std::move(settings)} {}

  void on_record(const Record& record) override {
    stages_.add(record);
    PassingObserver::on_record(record);
  }
  void on_progress(const engine::Progress& progress, const run::StageGoal& goal) override {
    PassingObserver::on_progress(progress, {probes.size(), goal.requests, goal.length});
  }
  void on_results(const report::SavedRun& results) override {
    measured_ = stages_.take(results.info, fewest_replies);
    if (!is_whole_) PassingObserver::on_results(results);
  }

  void send(run::Sender& sender) {
    const Plan& plan = sender.plan();
    add_shown_limits(plan, settings_.known);
    settings_.max_model_len = plan.server.max_model_len;
    if (const auto& folder = sender.output().folder(); settings_.out.empty()) {
      folder->clear(profile_file);
      settings_.out = folder->path(profile_file);
    }
    std::vector<sim::Point> seen;
    sender.send_first();
    for (std::uint32_t number = 0; !sender.stop_cause(); ++number) {
      const std::vector<sim::Observation>& requests = stages_.requests_of(number);
      if (requests.empty()) return;
      const auto level = sender.output().info().load.stages.at(number).concurrency;
      const sim::Point& point = seen.emplace_back(sim::recorded_point(requests, level));
      log::info(fmt::format("Load {} of {}: {} at once, {:.0f} tokens in and {:.0f} out: {}", number + 1,
                            probes.size(), *level, point.prompt_tokens, point.output_tokens,
                            count_of(requests.size(), "request")));
      is_whole_ = number + 1 == probes.size();
      if (is_whole_ || !sender.pause()) return;
      Plan next = plan_of_probe(plan, number + 1, seen);
      sender.output().add_stages(next.load.stages);
      sender.send(std::move(next), number + 1);
    }
  }

  Calibrated finish(run::Outcome outcome, bool colour) {
    if (!is_whole_ || measured_.size() <= probes_held_out) {
      log::error(
          {.problem = "no profile was fitted, as some loads had no streamed replies with token counts",
           .hint =
               "for a slow server, give a longer --duration; `inferometer sim fit` takes what was measured"});
      return {outcome == run::Outcome::passed ? run::Outcome::error : outcome};
    }
    for (const Measurement& one : std::span{measured_}.last(probes_held_out))
      settings_.held_out.push_back(std::to_string(one.number));
    return {outcome, fit_profile(std::move(measured_), settings_, colour)};
  }

 private:
  FitSettings settings_;
  RunMeasurements stages_;
  std::vector<Measurement> measured_;
  bool is_whole_ = false;
};

}  // namespace

Calibrated calibrate(Plan plan, const sim::KnownLimits& known, run::Observer& observer,
                     const std::stop_token& stop, bool colour) {
  check_calibration(plan);
  FitSettings settings{.known = known};
  if (std::filesystem::path out = *plan.storage.folder;
      out.extension() == ".yaml" || out.extension() == ".yml") {
    settings.out = out;
    refuse_to_overwrite(out);
    plan.storage.folder = out.replace_extension(".run");
  }
  Calibration calibration{observer, std::move(settings)};
  const run::Variation variation{.first = [](const Plan& resolved) { return plan_of_probe(resolved, 0, {}); },
                                 .measure = [&](run::Sender& sender) { calibration.send(sender); }};
  return calibration.finish(run::execute(std::move(plan), calibration, stop, variation), colour);
}

}  // namespace inferometer::study
